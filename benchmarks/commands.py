"""Seconds and peak memory of the commands, start-up included, on a small and a large input.

Usage: python benchmarks/commands.py RUN_FOLDER
"""

import sys
import tempfile
from pathlib import Path

from timing import data_dir, run_python, timed

import morphlm


def main() -> None:
    data, run = data_dir(), sys.argv[1]
    gold = data / "sigmorphon2022/eng.word.test.gold.tsv"
    guess = data / "sigmorphon2022/predictions/DeepSPIN-3.eng.word.test.tsv"
    score = morphlm.score
    print(f"score(), 57,755 rows, after start-up: {timed(lambda: score(gold=gold, guess=guess))[0]:.2f} s")
    with tempfile.TemporaryDirectory() as scratch:
        commands: dict[str, list[object]] = {
            "--help": ["--help"],
            "score, 57,755 rows": ["score", "--gold", gold, "--guess", guess],
            "segment, 57,755 words": ["segment", run, "--input", gold],
            "compare": ["compare", run, run],
        }
        for chars in (100_000, 400_000):
            commands[f"evaluate, {chars:,} characters"] = ["evaluate", run, "--chars_per_source", chars]
            commands[f"evaluate, {chars:,} characters"] += ["--corpus", data / "text/da"]
        for method in ("bpe", "wordpiece", "unigram", "morfessor"):
            for chars in (4_000_000, 40_000_000):
                flags = ["--method", method, "--corpus", data / "text/da", "--chars_per_source", chars]
                folder = Path(scratch) / f"{method}{chars}"
                commands[f"train-tokenizer {method}, {chars:,} characters"] = [
                    "train-tokenizer",
                    *flags,
                    "--output_dir",
                    folder,
                ]
        for name, arguments in commands.items():
            seconds, megabytes = run_python("-m", "morphlm", *arguments)
            print(f"{name:52}{seconds:7.1f} s{megabytes:8,.0f} MB", flush=True)


if __name__ == "__main__":
    main()
