"""Timing on a noisy machine: rivals take turns, and each keeps its best time."""

import math
import platform
import time
from pathlib import Path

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


def print_table(title, header, rows):
    def shown(cell):
        if isinstance(cell, float):
            return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"
        return cell

    print(f"\n{title}\n{text_table([header, *([shown(cell) for cell in row] for row in rows)])}")


def print_machine():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    print(f"{names[0] if names else platform.processor()}, Python {platform.python_version()}")
