"""Time and peak memory of preparing a corpus (read, split, count words, tokenise) at 40M and 400M characters."""

import os
import random
import sys
import tempfile
from pathlib import Path

from timing import data_dir, run_python, timed

import morphlm
from morphlm_pretrain.store import build_store
from morphlm_tokenizers.corpus import read_corpus
from morphlm_tokenizers.counting import count_words
from morphlm_tokenizers.loading import load_tokenizer
from morphlm_tokenizers.settings import CorpusSettings


def prepare(corpus: str, tokenizer_folder: str) -> None:
    tokenizer = load_tokenizer(tokenizer_folder)
    reading, (training, _) = timed(lambda: read_corpus(CorpusSettings(corpus=[corpus])).split())
    counting, _ = timed(lambda: count_words(training.batches()))
    tokenising, _ = timed(lambda: build_store(training, tokenizer, word_starts=False))
    total = reading + counting + tokenising
    print(f"{total:.1f} s: read {reading:.1f}, count {counting:.1f}, tokenise {tokenising:.1f}", file=sys.stderr)


def main() -> None:
    danish = [str(data_dir() / "text/da")]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["MORPHLM_CACHE"] = name
        morphlm.train_tokenizer(corpus=danish, vocab_size=12_000, tokenizer_chars=4_000_000, output_dir=scratch / "t")
        lines = list(read_corpus(CorpusSettings(corpus=danish, chars_per_source=40_000_000)))
        generator = random.Random(0)
        for copies in (1, 10):
            with (scratch / "corpus.txt").open("w", encoding="utf-8") as file:
                for _ in range(copies):  # a random number on each line keeps the copies distinct
                    file.writelines(f"{line} {generator.randrange(100_000)}\n" for line in lines)
            _, megabytes = run_python(__file__, scratch / "corpus.txt", scratch / "t")
            print(f"{40 * copies}M characters: peak {megabytes:,.0f} MB", flush=True)


if __name__ == "__main__":
    prepare(*sys.argv[1:]) if len(sys.argv) > 1 else main()
