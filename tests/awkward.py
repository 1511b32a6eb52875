"""Input that other tools stumble on."""

import numpy as np
import pandas as pd

_SNIPPETS = [
    b",",
    b'"',
    b"'",
    b"\n",
    b"{",
    b"}",
    b";",
    b"\t",
    b"\0",
    b"\xff",
    b"-1",
    b"1e999",
    b"<",
]


def awkward_table():
    """Labels that are formulas, markup or keywords; numbers, integer codes, truths and gaps."""
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=90)
    return pd.DataFrame(
        {
            'say "hi"': rng.choice(["a, b", "<=5", "é&è", "table", "1.5"], 90),
            "größe": np.where(rng.random(90) < 0.1, np.nan, truth + rng.random(90)),
            "$n$": rng.choice([2, 3], 90),
            "type": rng.choice([True, False], 90),
            "class": np.array(["=1+1", "<b>", "$x$"])[truth],
        }
    )


def damaged(content, seed):
    """The bytes with a few spans cut, doubled or overwritten, and perhaps the end lost."""
    rng = np.random.default_rng(seed)
    for _ in range(rng.integers(1, 4)):
        start = rng.integers(len(content) + 1)
        stop = start + rng.choice([0, 1, 3, 30, 10**6], p=[0.25, 0.35, 0.2, 0.1, 0.1])
        choices = [
            b"",
            content[start:stop] * 2,
            rng.bytes(2),
            _SNIPPETS[rng.integers(len(_SNIPPETS))],
        ]
        content = content[:start] + choices[rng.integers(4)] + content[stop:]
    return content
