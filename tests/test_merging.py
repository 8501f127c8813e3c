"""BPE's merges, against Hugging Face's trainer."""

import json
import random

import pytest
from tokenizers import Tokenizer, models, trainers

from morphlm_tokenizers.merging import find_merges


def oracle(counts, wanted):
    tokenizer = Tokenizer(models.BPE())
    trainer = trainers.BpeTrainer(vocab_size=len(set("".join(counts))) + wanted, show_progress=False)
    tokenizer.train_from_iterator((word for word, count in counts.items() for _ in range(count)), trainer)
    return [tuple(merge) for merge in json.loads(tokenizer.to_str())["model"]["merges"]]


@pytest.mark.parametrize("letters", ["a", "ab", "aab\U00010000", "abcdefgå"])
def test_merges_are_hugging_faces_with_ties_and_runs_of_one_letter(letters):
    generator = random.Random(letters)
    for _ in range(25):
        words = ("".join(generator.choices(letters, k=generator.randint(1, 12))) for _ in range(60))
        counts, wanted = {word: generator.randint(1, 4) for word in words}, generator.choice([0, 5, 50, 5000])
        assert find_merges(counts, wanted) == oracle(counts, wanted)


def test_single_letters_give_no_merges():
    assert find_merges({"a": 3, "b": 1}, 10**12) == find_merges({}, 10) == []
