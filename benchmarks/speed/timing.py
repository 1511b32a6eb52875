"""Timing on a noisy machine: rivals take turns, and each keeps its best time."""

import math
import multiprocessing
import platform
import re
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import geometric_mean

from pymoo_bn.support.terminal import text_table


def best_seconds(*rivals, rounds=5, at_least=0.05):
    """Seconds per call of each function. The first call, which may compile, is not counted."""
    best = [math.inf] * len(rivals)
    for rival in rivals:
        rival()
    for _ in range(rounds):
        for place, rival in enumerate(rivals):
            calls, started = 0, time.perf_counter()
            while (elapsed := time.perf_counter() - started) < at_least or not calls:
                rival()
                calls += 1
            best[place] = min(best[place], elapsed / calls)
    return best


def seconds_per_evaluation(*rivals, rounds=2):
    """For long runs, each of which returns its number of evaluations."""
    best = [math.inf] * len(rivals)
    for _ in range(rounds):
        for place, rival in enumerate(rivals):
            started = time.perf_counter()
            evaluations = rival()
            best[place] = min(best[place], (time.perf_counter() - started) / evaluations)
    return best


def in_own_process(function, *arguments):
    """The function's result, and the peak memory in MB of a fresh process that runs it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def _with_peak(function, *arguments):
    result = function(*arguments)
    # Linux's own figure: getrusage would count the parent's peak too.
    kilobytes = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return result, int(kilobytes) * 1024 / 1e6


def geometric_means(label, rows, n_skipped):
    columns = list(zip(*rows, strict=True))[n_skipped:]
    return label, *[""] * (n_skipped - 1), *map(geometric_mean, columns)


def print_table(title, header, rows):
    def shown(cell):
        if isinstance(cell, float):
            return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"
        return cell

    table = text_table([header, *([shown(cell) for cell in row] for row in rows)])
    print(f"\n{title}\n{table}", flush=True)


def print_machine():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    print(f"{names[0] if names else platform.processor()}, Python {platform.python_version()}")
