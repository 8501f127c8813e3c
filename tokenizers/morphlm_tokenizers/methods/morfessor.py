"""Morfessor Baseline with our compiled search."""

from functools import partial

from morphlm_tokenizers.baseline.export import train_with
from morphlm_tokenizers.baseline.search import CompiledSearch

train = partial(train_with, CompiledSearch)
