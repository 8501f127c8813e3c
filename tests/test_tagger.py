"""The tagger's labels, its table of substrings, and its search."""

import itertools
import math

import pytest
import torch
from conftest import LEXICON, write_gold
from hypothesis import given
from hypothesis import strategies as st

import morphlm
from morphlm_tokenizers.neural.evidence import make_table
from morphlm_tokenizers.neural.labels import labels_of
from morphlm_tokenizers.runtime.substrings import Substrings
from morphlm_tokenizers.runtime.tagger import COPY, Tagger

letters = st.text("abæ{𐐷", min_size=1, max_size=7)


def spell(word, labels):
    return tuple("".join(label.replace(COPY, letter) for letter, label in zip(word, labels, strict=True)).split())


@given(letters, st.lists(letters, min_size=1, max_size=4))
def test_labels_spell_any_analysis_and_end_its_last_morph(word, morphs):
    labels = labels_of(word, tuple(morphs))
    assert spell(word, labels) == tuple(morphs)
    assert labels[-1].endswith(" ")


def test_labels_copy_what_they_can():
    assert [label.replace(COPY, "C") for label in labels_of("baked", ("bake", "ed"))] == ["C", "C", "Ce ", "C", "C "]


@given(st.dictionaries(letters, st.integers(1, 99), min_size=1), st.lists(letters, min_size=1, max_size=3))
def test_the_table_gives_each_substrings_count(counts, words):
    state, words = make_table([counts]), [*words, *counts]
    table = Substrings(*state["counts"].shape)
    table.load_state_dict(state)
    spans = list(itertools.combinations_with_replacement(range(max(map(len, words))), 2))
    for word, row in zip(words, table(words)[:, :, 0].tolist(), strict=True):
        assert all(n == counts.get(word[i : j + 1], 0) for (i, j), n in zip(spans, row, strict=True) if j < len(word))


def every_analysis(tagger, word):
    """From the definition of the model, for the word alone."""
    (labels,), (spans,) = tagger.network(tagger.ids([word]), tagger.network.substrings([word]))
    weights = []
    for path in itertools.product(range(len(tagger.labels)), repeat=len(word)):
        texts = [tagger.labels[i] for i in path]
        if " " in texts[-1]:
            ends = [at for at, text in enumerate(texts) if " " in text]
            score = labels[range(len(word)), path].sum() + spans[ends, [0, *(end + 1 for end in ends[:-1])]].sum()
            weights.append((spell(word, texts), math.exp(score.item())))
    total = sum(weight for _, weight in weights)
    return sorted(((morphs, weight / total) for morphs, weight in weights), key=lambda pair: -pair[1])


@pytest.mark.parametrize("size", [1, 2, 7])
def test_search_in_a_batch_equals_exhaustive_search(size):
    torch.manual_seed(size)
    table = make_table([{"a": 3, "ab": 9, "ba": 1}])
    shape = {"width": 8, "layers": 2, "dropout": 0.0, "table": list(table["counts"].shape)}
    labels = [COPY, "x", COPY + " ", "y ", "z z "]
    tagger = Tagger({"shape": shape, "letters": "ab", "labels": labels, "lowercase": False})
    tagger.network.substrings.load_state_dict(table)
    tagger.network.span_score.data.normal_()
    tagger.network.double()
    words = ["a", "abab", "bc", "bab"]
    for word, found in zip(words, tagger.n_best(words, size), strict=True):
        assert dict(found.analyses) == pytest.approx(dict(every_analysis(tagger, word)[:size]))


def test_it_learns_gold_that_never_spells_its_word(recipes, tmp_path):
    for name, part in (("train", LEXICON[:500]), ("test", LEXICON[500:700])):
        rows = (f"{''.join(morphs)}\t{' @@'.join(m + 'a' if len(m) == 5 else m for m in morphs)}\n" for morphs in part)
        (tmp_path / name).write_text("".join(rows), encoding="utf-8")
    settings = recipes["tagger"] | {"annotations": tmp_path / "train", "corpus": []}
    assert morphlm.score(tokenizer=settings.pop("method"), gold=tmp_path / "test", **settings)["f_measure"] > 90


def test_raw_text_makes_up_for_annotations(recipes, tmp_path):
    settings = recipes["tagger"] | {"annotations": write_gold(tmp_path / "few", LEXICON[:8])}
    settings |= {"tokenizer": settings.pop("method"), "gold": write_gold(tmp_path / "test", LEXICON[100:400])}
    assert morphlm.score(**settings)["f_measure"] > morphlm.score(**settings | {"corpus": []})["f_measure"] + 3
