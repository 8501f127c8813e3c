"""Studies: a grid of tokenizers, vocabulary sizes, corpora and seeds from one YAML file."""
