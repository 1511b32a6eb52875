"""A quick part of ``benchmarks.replication``. Faulty versions often score better, not worse."""

import numpy as np
import pytest

from benchmarks.replication.__main__ import cec_error, classic_errors, verdict


@pytest.mark.parametrize(
    ("name", "function", "generations", "mean", "deviation"),
    [
        ("jade", "f6", 100, "5.6e+00", 1.6),
        ("jade", "f9", 1000, "1.4e-04", 6.5e-5),
        ("jade", "f10", 500, "3.0e-09", 2.2e-9),
        ("shade", "f9", 1000, "1.6e-02", 7.4e-3),
        ("shade-child", "f6", 100, "2.7e+00", 1.2),
        ("shade-child", "f10", 500, "2.5e-10", 9.4e-11),
    ],
)
def test_classic_functions(name, function, generations, mean, deviation):
    errors = [classic_errors(name, function, [generations], seed)[0] for seed in range(1, 9)]
    assert verdict(errors, mean, deviation, 50)[1]
    assert 1 / 3 < np.median(errors) / float(mean) < 3


@pytest.mark.parametrize(
    ("name", "number", "mean", "deviation"),
    [("lshade", 9, "2.3e+00", 0.84), ("jso", 5, "1.76", 0.76)],
)
def test_competition_functions(name, number, mean, deviation):
    pytest.importorskip("minionpy")
    assert verdict([cec_error(name, number, seed) for seed in range(1, 6)], mean, deviation, 51)[1]


def test_the_verdict_is_two_sided():
    assert not verdict([4e-11, 5e-11], "3.0e-09", 2.2e-9, 50)[1]
    assert not verdict([4e-8, 5e-8], "3.0e-09", 2.2e-9, 50)[1]
    assert not verdict([1e-70, 2e-70], "1.3e-54", 9.2e-54, 50)[1]
