"""The DeepSPIN paper's BPE and Unigram baselines with stock SentencePiece, to explain how ours differ from them."""

import io
from collections.abc import Sequence

import sentencepiece
from timing import data_dir

import morphlm
from morphlm_tokenizers.gold import read_gold
from morphlm_tokenizers.settings import GoldSettings


class Stock:
    """Words and gold morphs are all trained on as if they began a word."""

    def __init__(self, lines: list[str], kind: str, size: int) -> None:
        model = io.BytesIO()
        options = {"hard_vocab_limit": False, "character_coverage": 1.0, "num_threads": 1, "minloglevel": 2}
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines), model_writer=model, model_type=kind, vocab_size=size, **options
        )
        self.pieces = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())

    def segment(self, words: Sequence[str]) -> list[tuple[str, ...]]:
        rows = self.pieces.encode(list(words), out_type=str)
        return [tuple(piece.strip("▁") for piece in row if piece != "▁") for row in rows]


def main() -> None:
    folder = data_dir() / "sigmorphon2022"
    for language in ("ces", "mon"):
        gold = read_gold(folder / f"{language}.word.train.tsv", GoldSettings())
        lines = [text for row in gold for text in (row.word, " ".join(row.morphs))]
        for kind in ("bpe", "unigram"):
            models = {size: Stock(lines, kind, size) for size in range(2000, 10_001, 2000)}
            dev = {n: morphlm.score(gold=folder / f"{language}.word.dev.tsv", tokenizer=m) for n, m in models.items()}
            size = max(dev, key=lambda n: dev[n]["f_measure"])
            test = morphlm.score(gold=folder / f"{language}.word.test.gold.tsv", tokenizer=models[size])
            print(f"{language} {kind} {size}: F {test['f_measure']:.2f}")


if __name__ == "__main__":
    main()
