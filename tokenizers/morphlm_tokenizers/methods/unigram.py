"""The unigram language model (Kudo, 2018), trained by SentencePiece from word counts."""

import io
import tempfile
from collections.abc import Mapping
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import sentencepiece
from tokenizers import Tokenizer, models

from morphlm_tokenizers import frontend
from morphlm_tokenizers.alphabet import Alphabet, require_room
from morphlm_tokenizers.settings import TokenizerSettings
from morphlm_tokenizers.training_data import DEFAULT_VOCAB_SIZE, TrainingData

MAX_TRAINING_CHARS = 50_000_000  # SentencePiece spells the counts out as text, at some 50 bytes a character
LAST_RESORT = -1e4  # the score of a symbol that is used only where nothing else fits


def train(data: TrainingData, settings: TokenizerSettings, folder: Path) -> dict[str, Any]:
    size = settings.vocab_size or DEFAULT_VOCAB_SIZE
    require_room(size, data.alphabet.min_vocab_size)
    scores = fit_pieces(data.symbol_counts, size - data.alphabet.min_vocab_size)
    decoded = {data.alphabet.decode(piece): score for piece, score in scores.items()}
    frontend.save(viterbi_tokenizer(data.alphabet, decoded), folder)
    return {}


def viterbi_tokenizer(alphabet: Alphabet, scores: Mapping[str, float]) -> Tokenizer:
    """A tokenizer that picks the pieces with the highest sum of these log probabilities."""
    pieces = dict.fromkeys(alphabet.symbols, LAST_RESORT) | dict(scores)
    pieces[" "] = LAST_RESORT  # or a corpus with double spaces would make it a cheap way to start any word
    vocab = [(token, 0.0) for token in frontend.RESERVED] + sorted(pieces.items(), key=lambda x: (-x[1], x[0]))
    return frontend.assemble(models.Unigram(vocab, frontend.UNK_ID, byte_fallback=True))


def fit_pieces(words: Mapping[str, int], count: int) -> dict[str, float]:
    """Log probabilities of the characters of `words` and of at most `count` longer pieces."""
    words, model = _thinned(words), io.BytesIO()
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "counts.tsv"
        # SentencePiece considers a string only if it is followed by two different things. In a bare word list, a word
        # that begins no other never is, however common. So one occurrence is followed by a space.
        rows = (f"{word}\t{n - 1}\n{word} \t1\n" if n > 1 else f"{word}\t1\n" for word, n in words.items())
        path.write_text("".join(rows), encoding="utf-8")
        sentencepiece.SentencePieceTrainer.train(
            input=str(path),
            input_format="tsv",
            model_writer=model,
            vocab_size=2 + len(set("".join(words))) + min(count, 10_000_000),
            hard_vocab_limit=False,
            character_coverage=1.0,
            max_sentencepiece_length=32,
            normalization_rule_name="identity",
            add_dummy_prefix=False,
            remove_extra_whitespaces=False,
            split_by_unicode_script=False,
            split_by_number=False,
            bos_id=-1,
            eos_id=-1,
            num_threads=2,  # fixed, since the order of the sums shows in the scores
            minloglevel=2,
        )
    pieces = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    scores = {pieces.id_to_piece(i): pieces.get_score(i) for i in range(1, pieces.get_piece_size())}
    scores.pop("▁", None)  # those spaces
    longer = sorted((piece for piece in scores if len(piece) > 1), key=lambda piece: (-scores[piece], piece))
    surplus = set(longer[count:])  # it can leave out a rare character and keep a piece more
    return {piece: score for piece, score in scores.items() if piece not in surplus}


def _thinned(words: Mapping[str, int]) -> Mapping[str, int]:
    """The counts in an even sample of the running words, if there are too many."""
    share = MAX_TRAINING_CHARS / sum(len(word) * count for word, count in words.items())
    if share >= 1:
        return words
    marks = pairwise(int(total * share) for total in accumulate(words.values(), initial=0))
    return {word: end - start for word, (start, end) in zip(words, marks, strict=True) if end > start}
