import os
import random
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from stand_in import TOKEN, StandIn

# Set before any Hugging Face import, so that no test can reach a real host or the user's caches.
SERVER = StandIn()
SCRATCH = Path(tempfile.mkdtemp(prefix="morphlm-tests-"))
os.environ.update(
    HF_ENDPOINT=SERVER.url,
    HF_HOME=str(SCRATCH / "hf"),
    HF_TOKEN=TOKEN,
    HF_HUB_DISABLE_XET="1",
    HF_HUB_ETAG_TIMEOUT="10",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_UPDATE_DOWNLOAD_COUNTS="0",
    MORPHLM_SIGMORPHON_URL=SERVER.url,
    MORPHLM_CACHE=str(SCRATCH / "cache"),
    NO_PROXY="127.0.0.1",
    no_proxy="127.0.0.1",
)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

import morphlm  # noqa: E402
from morphlm.cli import main  # noqa: E402
from morphlm_tokenizers.methods import METHODS  # noqa: E402

ROOT = Path(__file__).parents[1]


def pytest_unconfigure():
    shutil.rmtree(SCRATCH, ignore_errors=True)


def invent_lexicon():
    """An invented language's words, as morphs."""
    rng = random.Random(1)
    syllables = [c + v for c in "bdfgklmnprstv" for v in "aeiouæø"]
    stems = sorted({"".join(rng.sample(syllables, 2)) + rng.choice("klmnt") for _ in range(160)})
    endings = [(), ("er",), ("ene",), ("ing",), ("ing", "ene"), ("hed",), ("lig",)]
    words = [(*start, stem, *end) for stem in stems for start in ((), ("for",)) for end in rng.sample(endings, 4)]
    rng.shuffle(words)
    return words


LEXICON = invent_lexicon()


def invent_lines(count, seed=0):
    """Sentences in which a particle gives away the kind of word after it, so there is context to learn."""
    rng = random.Random(seed)
    weights = [1 / (rank + 20) for rank in range(len(LEXICON))]
    lines = []
    for _ in range(count):
        words = ["".join(morphs) for morphs in rng.choices(LEXICON, weights, k=rng.randint(3, 9))]
        phrases = [f"{'de to' if word.endswith('ene') else 'og så'} {word}" for word in words]
        lines.append(", ".join(phrases).capitalize() + ".")
    return lines


def write_gold(path, analyses):
    path.write_text("".join(f"{''.join(m)}\t{' @@'.join(m)}\n" for m in analyses), encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "corpus.txt"
    path.write_text("\n".join(invent_lines(900)) + "\n", encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def gold(tmp_path_factory):
    return write_gold(tmp_path_factory.mktemp("gold") / "gold.tsv", LEXICON[:200])


@pytest.fixture(scope="session")
def recipes(corpus, gold, tmp_path_factory):
    """Each method's settings, for a second or two of training."""
    network = {"segmenter_width": 32, "segmenter_layers": 1, "segmenter_heads": 2, "segmenter_pieces": 30}
    network |= {
        "segmenter_steps": 200,
        "segmenter_batch_tokens": 200,
        "segmenter_warmup_steps": 10,
        "segmenter_learning_rate": 0.01,
    }
    taught = {"annotations": str(gold), **network}
    recipes = {
        name: {"method": name, "corpus": str(corpus), "vocab_size": 500, **(taught if method.wrapped else {})}
        for name, method in METHODS.items()
    }
    teacher = morphlm.train_tokenizer(
        **recipes["unigram"] | {"vocab_size": 700}, output_dir=tmp_path_factory.mktemp("teacher")
    )
    recipes["portable"]["segmenter"] = teacher["output_dir"]
    recipes["ensemble"]["members"] = ["tagger", "char-lstm"]
    return recipes


@pytest.fixture(scope="session")
def tokenizer_folders(recipes, tmp_path_factory):
    root = tmp_path_factory.mktemp("tokenizers")
    for method in METHODS:
        morphlm.train_tokenizer(**recipes[method], output_dir=root / method)
    return {method: root / method for method in METHODS}


@pytest.fixture(scope="session")
def tiny(corpus, tokenizer_folders):
    """Settings for a run of a second or so."""
    return {"config": "debug", "corpus": corpus, "tokenizer": tokenizer_folders["bpe"], "precision": "fp32"}


@pytest.fixture(scope="session")
def run(tiny, gold, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "bpe"
    morphlm.pretrain(**tiny, max_steps=200, learning_rate=2e-3, gold=gold, output_dir=folder)
    return folder


@pytest.fixture
def server():
    SERVER.refuse_commits = False
    return SERVER


@pytest.fixture(scope="session")
def data():
    if "MORPHLM_DATA" not in os.environ:
        pytest.skip("MORPHLM_DATA is not set")
    return Path(os.environ["MORPHLM_DATA"])


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run the command line in an empty folder. Returns the exit status, standard output and standard error."""
    monkeypatch.chdir(tmp_path)

    def call(*args):
        try:
            main([str(arg) for arg in args])
            status = 0
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return call
