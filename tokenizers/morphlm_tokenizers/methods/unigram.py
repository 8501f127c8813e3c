"""The unigram language model (Kudo, 2018), trained by SentencePiece from word counts."""

import io
import tempfile
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import sentencepiece
from tokenizers import Tokenizer, models

from morphlm_tokenizers import frontend
from morphlm_tokenizers.alphabet import Alphabet, require_room
from morphlm_tokenizers.settings import TokenizerSettings
from morphlm_tokenizers.training_data import DEFAULT_VOCAB_SIZE, TrainingData

MAX_PIECE_CHARS, MAX_SEEDS = 32, 1_000_000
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
    # SentencePiece forgets a letter that it never uses alone, and then prunes the pieces that hold it, however common.
    words, model = Counter(words) + Counter(sorted(set("".join(words)))), io.BytesIO()
    with tempfile.TemporaryDirectory() as scratch:
        path, seeds = Path(scratch) / "counts.tsv", Path(scratch) / "seeds.tsv"
        for file, table in ((path, words), (seeds, seed_pieces(words))):
            file.write_text("".join(f"{text}\t{n}\n" for text, n in table.items()), encoding="utf-8")
        sentencepiece.SentencePieceTrainer.train(
            input=str(path),
            input_format="tsv",
            seed_sentencepieces_file=str(seeds),
            model_writer=model,
            vocab_size=1 + len(set("".join(words))) + min(count, 10_000_000),
            hard_vocab_limit=False,
            character_coverage=1.0,
            max_sentencepiece_length=MAX_PIECE_CHARS,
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
    longer = sorted((piece for piece in scores if len(piece) > 1), key=lambda piece: (-scores[piece], piece))
    surplus = set(longer[count:])  # it can leave out a rare character and keep a piece more
    return {piece: score for piece, score in scores.items() if piece not in surplus}


def seed_pieces(words: Mapping[str, int]) -> dict[str, int]:
    """The first candidates: repeated substrings that do not always go on in one way, with their counts.

    SentencePiece finds its own by spelling the counts out as text, which takes most of its time and memory. In a word
    list it also overlooks every word that begins no other, however common.
    """
    text = "\n".join(words) + "\n"
    codes = np.frombuffer(text.encode("utf-32-le"), "<u4").astype(np.int64)
    weights = np.array([*words.values()]).repeat([len(word) + 1 for word in words])
    starts = np.flatnonzero(codes != ord("\n"))
    kinds, seeds = codes[starts], dict[str, int]()  # equal substrings are of one kind
    for length in range(2, MAX_PIECE_CHARS + 1):
        inside = codes[starts + length - 1] != ord("\n")
        starts = starts[inside]
        keys = kinds[inside] << 21 | codes[starts + length - 1]
        _, examples, kinds = np.unique(keys, return_index=True, return_inverse=True)
        counts, nexts = np.bincount(kinds, weights[starts]).astype(np.int64), codes[starts + length]
        differs = (nexts != nexts[examples][kinds]) | ((nexts == ord("\n")) & (weights[starts] > 1))
        found = np.unique(kinds[differs])
        for start, count in zip(starts[examples[found]].tolist(), counts[found].tolist(), strict=True):
            seeds[text[start : start + length]] = count
        starts, kinds = starts[counts[kinds] > 1], kinds[counts[kinds] > 1]
    return dict(sorted(seeds.items(), key=lambda seed: -len(seed[0]) * seed[1])[:MAX_SEEDS])
