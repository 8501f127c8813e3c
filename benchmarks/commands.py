"""Every command and its Python function, on a small input and on one ten times larger, beside its peer.

Usage: python benchmarks/commands.py RUN_FOLDER
A command's time includes start-up. Pretraining, Morfessor's search and the networks have benchmarks of their own.
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import sentencepiece
from tabulate import tabulate
from timing import data_dir, run_python, timed
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

import morphlm
from morphlm_tokenizers.corpus import read_corpus
from morphlm_tokenizers.settings import CorpusSettings

CHARS, VOCABULARY, ROWS, RUNS = 1_000_000, 8000, 5775, 2  # at the small size
Call = tuple[Callable[[], object], list[object]]  # a function, and the same as a command line


def call(command: str, *arguments: Any, **flags: object) -> Call:
    function = partial(getattr(morphlm, command.replace("-", "_")), *arguments, **flags)
    words = [word for argument in arguments for word in (argument if isinstance(argument, list) else [argument])]
    words += [word for key, value in flags.items() for word in (f"--{key}", value) if word is not True]
    return function, [command, *words]


def stages(scratch: Path, run: str, scale: int) -> tuple[dict[str, Call], dict[str, Callable[[], object]]]:
    """Ours and the peers, on inputs that are written to `scratch`."""
    data, text, gold, guess = data_dir(), scratch / "text.txt", scratch / "gold.tsv", scratch / "guess.tsv"
    documents = read_corpus(CorpusSettings(corpus=[str(data / "text/da")], chars_per_source=scale * CHARS))
    text.write_text("\n".join(documents), encoding="utf-8")
    for path, name in ((guess, "predictions/DeepSPIN-3.eng.word.test.tsv"), (gold, "eng.word.test.gold.tsv")):
        rows = (data / "sigmorphon2022" / name).read_text(encoding="utf-8").splitlines()[: scale * ROWS]
        path.write_text("\n".join(rows), encoding="utf-8")
    words = [word for row in rows for word in row.partition("\t")[0].split()]

    methods: dict[str, dict[str, Any]] = {"char": {}, "bpe": {}, "wordpiece": {}, "unigram": {}, "morfessor": {}}
    methods |= {"morfessor-plus": {}, "tagger": {"annotations": data / "gold/da/damorph_400.txt"}}
    methods |= {"portable": {"segmenter": scratch / "tagger"}}
    shared = {"corpus": text, "vocab_size": VOCABULARY, "overwrite": True}
    ours = {
        name: call("train-tokenizer", method=name, output_dir=scratch / name, **shared, **own)
        for name, own in methods.items()
    }
    ours["segment"] = partial(morphlm.segment, run, words), ["segment", run, "--input", gold]
    ours["score"] = call("score", gold=gold, guess=guess)
    ours["evaluate"] = call("evaluate", run, corpus=text, chars_per_source=scale * CHARS // 50)
    ours["compare"] = call("compare", [run] * scale * RUNS)

    def hugging_face(model: models.Model, trainer: Any) -> None:
        tokenizer = Tokenizer(model)
        tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
        tokenizer.train([str(text)], trainer(vocab_size=VOCABULARY, show_progress=False))

    prefix = str(scratch / "peer")
    return ours, {
        "bpe": partial(hugging_face, models.BPE(), trainers.BpeTrainer),
        "wordpiece": partial(hugging_face, models.WordPiece(), trainers.WordPieceTrainer),
        "unigram": partial(
            sentencepiece.SentencePieceTrainer.train,
            input=text,
            model_prefix=prefix,
            vocab_size=VOCABULARY,
            minloglevel=2,
        ),
    }


def main() -> None:
    print("--help: {:.2f} s".format(run_python("-m", "morphlm", "--help")[0]))
    cells: dict[str, list[str]] = {}
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        work = [stages(Path(small), sys.argv[1], 1), stages(Path(large), sys.argv[1], 10)]
        for name in work[0][0]:
            measured = [run_python("-m", "morphlm", *ours[name][1]) for ours, _ in work]
            cells[name] = [f"{seconds:.1f} s, {megabytes:,.0f} MB" for seconds, megabytes in measured]
        for name, row in cells.items():
            work[0][0][name][0]()  # pays for the imports
            times = [timed(ours[name][0])[0] for ours, _ in work]
            row += [f"{times[0]:.2f} s, {times[1]:.2f} s", f"{times[1] / times[0]:.1f}x"]
            row.append(", ".join(f"{timed(peers[name])[0]:.2f} s" for _, peers in work if name in peers))
    header = ["Stage", "Command, small", "Command, large", "Function", "Growth", "Peer"]
    print(tabulate([[name, *row] for name, row in cells.items()], header, "github"))


if __name__ == "__main__":
    main()
