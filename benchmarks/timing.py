"""What the benchmarks share."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path


def data_dir() -> Path:
    if "MORPHLM_DATA" not in os.environ:
        print("Skipped: set MORPHLM_DATA to the folder that docs/results.md describes.")
        sys.exit(0)
    return Path(os.environ["MORPHLM_DATA"])


def timed[T](work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = work()
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start, result


def run_python(*arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes of a fresh Python process, start-up included. Linux only."""
    command = [sys.executable, __file__, *map(str, arguments)]
    seconds, megabytes = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.split()
    return float(seconds), float(megabytes)


if __name__ == "__main__":
    # A child's peak memory starts from its parent's, so `run_python` goes through this small process.
    taken, _ = timed(lambda: subprocess.run([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True))
    print(taken, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
