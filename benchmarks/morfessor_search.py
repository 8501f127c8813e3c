"""Our Morfessor against the morfessor library: time, cost and F. The library takes about six minutes."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from timing import data_dir, run_python, timed
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

import morphlm
from morphlm.config import TokenizerRecipe
from morphlm.tokenizing import training_data
from morphlm_tokenizers.baseline.export import SearchType, training_words
from morphlm_tokenizers.baseline.fitting import Fit, fit
from morphlm_tokenizers.baseline.model_file import write_model
from morphlm_tokenizers.baseline.search import CompiledSearch
from morphlm_tokenizers.corpus import read_corpus
from morphlm_tokenizers.methods.morfessor_reference import LibrarySearch


def searches(recipe: TokenizerRecipe) -> tuple[dict[str, int], Callable[[SearchType], Fit], Callable[[Fit], float]]:
    """The words, a function that searches them, and one that has the library price a result."""
    data = training_data(recipe)
    words = training_words(data, recipe.dampening)
    annotations = {word: morphs for word, morphs in data.annotations.items() if word in words}

    def library_cost(result: Fit) -> float:
        library = LibrarySearch(words, annotations, recipe)
        library.adopt(result.segmentations)
        return library.cost()

    return words, lambda search: fit(search(words, annotations, recipe), recipe), library_cost


def contest(title: str, recipe: TokenizerRecipe, gold: Path, scratch: Path) -> float:
    """Print both searches' figures. Returns the library's seconds."""
    words, search, library_cost = searches(recipe)
    print(f"{title}: {len(words):,} word types")
    times = []
    for name, search_type in (("morphlm", CompiledSearch), ("library", LibrarySearch)):
        seconds, result = timed(partial(search, search_type))
        write_model(scratch, words, result.segmentations)
        scores = morphlm.score(
            gold=gold, tokenizer="morfessor", segmenter=scratch, corpus=recipe.corpus, annotations=recipe.annotations
        )
        print(
            f"  {name:8}{seconds:7.1f} s, {result.epochs} epochs, cost {result.cost:,.1f} "
            f"(priced by the library: {library_cost(result):,.1f}), F {scores['f_measure']:.2f}",
            flush=True,
        )
        times.append(seconds)
    print(f"  search: {times[1] / times[0]:.0f}x")
    return times[1]


def compare_encoding(folder: Path, recipe: TokenizerRecipe) -> None:
    documents = read_corpus(recipe)
    ours, plain = Tokenizer.from_file(str(folder / "tokenizer.json")), Tokenizer(models.Unigram())
    plain.pre_tokenizer, plain.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    trainer = trainers.UnigramTrainer(
        vocab_size=ours.get_vocab_size(), unk_token="<unk>", special_tokens=["<unk>"], show_progress=False
    )
    plain.train_from_iterator(documents.sample(8_000_000), trainer)
    texts = list(documents.sample(5_000_000))
    rounds = [[timed(partial(tokenizer.encode_batch, texts))[0] for tokenizer in (ours, plain)] for _ in range(4)]
    mine, theirs = (sum(map(len, texts)) / min(times) / 1e6 for times in zip(*rounds, strict=True))
    print(f"Encoding, M chars/s: morphlm {mine:.1f}, plain Unigram {theirs:.1f}: {mine / theirs:.2f}x")


def main() -> None:
    data = data_dir()
    danish, czech = TokenizerRecipe(corpus=[str(data / "text/da")]), data / "sigmorphon2022"
    fit(CompiledSearch({"warm": 1}, {}, danish), danish)  # compiles, once for each installation
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        library = contest("Danish text", danish, data / "gold/da/damorph_400.txt", scratch)
        whole, _ = run_python(
            "-m", "morphlm", "train-tokenizer", "--corpus", *danish.corpus, "--output_dir", scratch / "t"
        )
        print(f"  whole command: {whole:.1f} s, {library / whole:.0f}x the library's search alone")
        gold = data / "gold/da/damorph_400.txt"
        seeds = [
            morphlm.score(gold=gold, tokenizer="morfessor", corpus=danish.corpus, seed=seed) for seed in range(1, 6)
        ]
        print("  morphlm's F with five more seeds:", *(f"{scores['f_measure']:.2f}" for scores in seeds))
        words, search, _ = searches(TokenizerRecipe(corpus=[*danish.corpus, str(data / "text/da-old")]))
        print(f"With the old books: {len(words):,} word types, {timed(partial(search, CompiledSearch))[0]:.1f} s")
        annotated = TokenizerRecipe(annotations=[str(czech / "ces.word.train.tsv")])
        contest("Czech annotations", annotated, czech / "ces.word.dev.tsv", scratch)
        compare_encoding(scratch / "t", danish)


if __name__ == "__main__":
    main()
