"""Our Morfessor against the morfessor library."""

import pickle
import random
from collections import Counter

import morfessor
import pytest
from conftest import LEXICON, write_gold

import morphlm
from morphlm_tokenizers.baseline.fitting import fit
from morphlm_tokenizers.baseline.refining import refine
from morphlm_tokenizers.baseline.search import CompiledSearch
from morphlm_tokenizers.methods.morfessor_reference import LibrarySearch
from morphlm_tokenizers.settings import TokenizerSettings

WORDS = {"".join(morphs): 1 + i % 3 for i, morphs in enumerate(LEXICON)} | {"abab": 2, "aaaaaa": 1, "a": 4, "ab-ene": 1}
ANNOTATIONS = {"".join(morphs): morphs for morphs in LEXICON[:60]}
CASES = {
    "plain": ({}, {}),
    "low weight": ({}, {"corpus_weight": 0.1}),
    "forced splits": ({}, {"force_split": "-ø"}),
    "annotated": (ANNOTATIONS, {}),
    "weighted annotations": (ANNOTATIONS, {"annotation_weight": 3.0, "corpus_weight": 0.7}),
}


@pytest.mark.parametrize(("annotations", "options"), CASES.values(), ids=CASES)
def test_the_library_computes_our_cost_and_finds_none_much_lower(annotations, options):
    settings = TokenizerSettings(**options)
    ours = fit(CompiledSearch(WORDS, annotations, settings), settings)
    library = LibrarySearch(WORDS, annotations, settings)
    library.adopt(ours.segmentations)
    assert ours.cost == pytest.approx(library.cost(), rel=1e-9)
    assert all("".join(morphs) == word for word, morphs in ours.segmentations.items())
    assert ours.cost < 1.02 * fit(LibrarySearch(WORDS, annotations, settings), settings).cost


@pytest.mark.parametrize("annotations", [{}, ANNOTATIONS], ids=["plain", "annotated"])
def test_under_the_same_seed_we_make_the_librarys_choices(annotations):
    settings = TokenizerSettings()
    ours, library = CompiledSearch(WORDS, annotations, settings), LibrarySearch(WORDS, annotations, settings)
    for _ in range(2):
        ours.epoch()
        library.epoch()
    # Rounding decides between trees of equal cost, and a few later choices follow from that.
    assert len(ours.segmentations().items() - library.segmentations().items()) <= 3


def test_forced_splits_are_cut_out():
    settings = TokenizerSettings(force_split="ø]^")
    cut = fit(CompiledSearch(WORDS, {}, settings), settings).segmentations
    assert all(morph == "ø" or "ø" not in morph for morphs in cut.values() for morph in morphs)


def library_model(path):
    """The library's reading of our exported file, with each word's morphs as they stand."""
    rows = list(morfessor.MorfessorIO(encoding="utf-8").read_segmentation_file(str(path)))
    search = LibrarySearch({word: count for count, word, _ in rows}, {}, TokenizerSettings())
    search.adopt({word: tuple(morphs) for _, word, morphs in rows})
    return search.model


@pytest.mark.parametrize("method", ["morfessor", "morfessor-reference"])
def test_the_tokenizer_cuts_where_the_librarys_viterbi_does(corpus, tmp_path, method):
    morphlm.train_tokenizer(method=method, corpus=corpus, output_dir=tmp_path / "t")
    model = library_model(tmp_path / "t/morfessor.txt")
    rng = random.Random(0)
    words = ["".join(morphs) for morphs in LEXICON[:300]]
    words += [
        rng.choice(words)[rng.randrange(3) :] + rng.choice(words) + rng.choice(["", "x", "ß"]) for _ in range(300)
    ]
    counts = dict(model.get_constructions())
    for word, ours in zip(words, morphlm.segment(tmp_path / "t", words), strict=True):
        theirs = tuple(model.viterbi_segment(word, addcount=0)[0])
        assert ours == theirs or Counter(map(counts.get, ours)) == Counter(map(counts.get, theirs))  # or an exact tie


def test_annotations_improve_the_cuts(corpus, tmp_path):
    # Annotators who keep the prefix on its stem, which no unsupervised model would guess.
    analyses = [(m[0] + m[1], *m[2:]) if m[0] == "for" else m for m in LEXICON]
    train, test = write_gold(tmp_path / "train.tsv", analyses[:900]), write_gold(tmp_path / "test.tsv", analyses[900:])
    plain = morphlm.score(gold=test, tokenizer="morfessor", corpus=corpus)
    taught = morphlm.score(gold=test, tokenizer="morfessor", corpus=corpus, annotations=train)
    assert taught["f_measure"] > plain["f_measure"] + 10


def test_canonical_annotations_are_aligned_and_counted(tmp_path, cli):
    (tmp_path / "gold.tsv").write_text("tries\ttry @@s\nflies\tfly @@s\ncats\tcat @@s\nice creams\tice cream @@s\n")
    status, _, log = cli("train-tokenizer", "--annotations", "gold.tsv", "--dev", "gold.tsv", "--output_dir", "t")
    assert status == 0
    assert "Aligned 2 of 4" in log
    assert morphlm.segment("t", ["tries", "creams"]) == [("trie", "s"), ("cream", "s")]


def test_a_text_model_is_imported_and_resized(corpus, tokenizer_folders, tmp_path):
    source = tokenizer_folders["morfessor"]
    morphlm.train_tokenizer(
        segmenter=source / "morfessor.txt", corpus=corpus, vocab_size=500, output_dir=tmp_path / "same"
    )
    assert (tmp_path / "same/tokenizer.json").read_bytes() == (source / "tokenizer.json").read_bytes()
    smaller = morphlm.train_tokenizer(segmenter=source, corpus=corpus, vocab_size=400, output_dir=tmp_path / "smaller")
    assert 392 <= smaller["vocab_size"] <= 400


def test_a_pickle_is_refused(corpus, tmp_path):
    (tmp_path / "model.bin").write_bytes(pickle.dumps(morfessor.BaselineModel()))
    with pytest.raises(morphlm.InputError, match="is a pickle"):
        morphlm.train_tokenizer(segmenter=tmp_path / "model.bin", corpus=corpus, output_dir=tmp_path / "t")


def test_max_minutes_stops_after_an_epoch():
    settings = TokenizerSettings(max_minutes=1e-9)
    assert fit(CompiledSearch(WORDS, {}, settings), settings).epochs == 1


def test_refining_finds_the_ending_in_frequent_inflected_words():
    stems = sorted({morph for morphs in LEXICON for morph in morphs if len(morph) == 5})
    segmentations = {stem + "ene": (stem + "ene",) if i % 3 == 0 else (stem, "ene") for i, stem in enumerate(stems)}
    segmentations |= {stem: (stem,) for stem in stems}
    kept = stems[0] + "ene"
    refined = refine(segmentations, 0.5, {kept})
    assert refined.pop(kept) == (kept,)
    assert all(morphs == ((word[:5], "ene") if word[5:] else (word,)) for word, morphs in refined.items())


def test_morfessor_plus_cuts_a_capitalised_word_like_its_lower_case_form(corpus, tmp_path):
    folder = morphlm.train_tokenizer(method="morfessor-plus", corpus=corpus, output_dir=tmp_path / "t")["output_dir"]
    words = ["".join(morphs) for morphs in LEXICON[:100]]
    lower, capital = (morphlm.segment(folder, forms) for forms in (words, [word.capitalize() for word in words]))
    assert [tuple(map(str.lower, morphs)) for morphs in capital] == lower
    assert sum(morphs == gold for morphs, gold in zip(lower, LEXICON, strict=False)) > 80


def test_morfessor_plus_beats_morfessor_on_english(data):
    gold = data / "sigmorphon2022/eng.word.dev.tsv"
    plus, plain = (morphlm.score(gold=gold, tokenizer=name)["f_measure"] for name in ("morfessor-plus", "morfessor"))
    assert plus > plain + 1
