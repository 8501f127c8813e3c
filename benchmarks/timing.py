"""What the benchmarks share."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def data_dir() -> Path:
    if "MORPHLM_DATA" not in os.environ:
        print("Skipped: set MORPHLM_DATA to the folder that docs/results.md describes.")
        sys.exit(0)
    return Path(os.environ["MORPHLM_DATA"])


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def run_python(*arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes of a fresh Python process, start-up included. Linux only."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {arguments}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024
