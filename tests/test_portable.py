"""A plain tokenizer that imitates a segmenter."""

import random

import numpy as np
import pytest
from tokenizers import Regex, Tokenizer, pre_tokenizers

import morphlm
from morphlm_pretrain.store import TokenStore, build_store
from morphlm_tokenizers.corpus import read_corpus
from morphlm_tokenizers.imitation.lattice import _gradient, make_lattice
from morphlm_tokenizers.imitation.rules import RuleLearner, pattern_of
from morphlm_tokenizers.loading import load_tokenizer
from morphlm_tokenizers.settings import CorpusSettings

# No unigram model cuts `l|i` in the first two and keeps `li` in the others.
ANALYSES = [("mě", "l", "i"), ("by", "l", "i"), ("než", "li"), ("jest", "li"), ("mě", "l"), ("by", "t", "i")]


@pytest.fixture(scope="module")
def imitated(tmp_path_factory):
    root, generator = tmp_path_factory.mktemp("portable"), random.Random(0)
    (root / "gold").write_text("".join(f"{''.join(m)}\t{' @@'.join(m)}\n" for m in ANALYSES), encoding="utf-8")
    lines = (" ".join(map("".join, generator.choices(ANALYSES, k=6))) for _ in range(300))
    (root / "text.txt").write_text("\n".join(lines), encoding="utf-8")
    corpus = root / "text.txt"
    morphlm.train_tokenizer(method="lexicon", annotations=root / "gold", corpus=corpus, output_dir=root / "teacher")
    return corpus, morphlm.train_tokenizer(
        method="portable", segmenter=root / "teacher", corpus=corpus, output_dir=root / "portable"
    )


def test_it_cuts_as_no_unigram_model_can_and_needs_no_code(imitated):
    _, manifest = imitated
    plain = Tokenizer.from_file(f"{manifest['output_dir']}/tokenizer.json")
    for morphs in ANALYSES:
        assert tuple(map(str.strip, plain.encode("".join(morphs), add_special_tokens=False).tokens)) == morphs
    facts = manifest["training"]
    assert (facts["teacher"], facts["agreement"], facts["rules"] > 0) == ("lexicon", 100, True)


def test_whole_word_masking_sees_whole_words(imitated):
    corpus, manifest = imitated
    tokenizer = load_tokenizer(manifest["output_dir"])
    store = TokenStore.open(build_store(read_corpus(CorpusSettings(corpus=[str(corpus)])), tokenizer, word_starts=True))
    assert store.word_starts.tolist() == [not token.isalpha() for token in tokenizer.convert_ids_to_tokens(store.ids)]


@pytest.mark.parametrize("seed", range(5))
def test_the_regular_expression_cuts_where_the_rules_were_counted(seed):
    generator = random.Random(seed)
    words = sorted(
        {generator.choice(["", " "]) + "".join(generator.choices("abæ", k=generator.randint(2, 9))) for _ in range(200)}
    )
    text = "\n".join(words) + "\n"
    taught = np.array([generator.random() < 0.4 for _ in text])
    learner = RuleLearner(words, np.ones(len(words)), taught)
    learner.learn(np.zeros_like(taught), 1)
    split = pre_tokenizers.Split(Regex(pattern_of(learner.rules)), "merged_with_next")
    marked = "".join("|" * int(forced) + letter for forced, letter in zip(learner.forced, text, strict=True))
    assert ["|".join(part for part, _ in split.pre_tokenize_str(word)) for word in words] == marked.splitlines()


def test_the_gradient_is_that_of_the_expected_number_of_right_words():
    def right(a, b, ab):
        return (3 * ab + 2 * a * b) / (ab + a * b)

    lattice = make_lattice({"ab": 3, "abb": 2}, {"ab": [], "abb": [1, 2]}, ["a", "b", "ab"])
    scores = np.array([-1.0, -0.5, -2.0])
    slopes = [(right(*np.exp(scores + step)) - right(*np.exp(scores - step))) / 2e-5 for step in 1e-5 * np.eye(3)]
    assert _gradient(lattice, np.exp(scores), 1.0) == pytest.approx(slopes, abs=1e-6)


def test_without_a_teacher_it_says_what_it_needs():
    with pytest.raises(morphlm.InputError, match="--segmenter"):
        morphlm.train_tokenizer(method="portable")
