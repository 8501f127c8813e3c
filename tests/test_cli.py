import json
import re
import shlex
import subprocess
import sys

import pytest
from conftest import LEXICON, ROOT, write_gold

from morphlm.config import PretrainConfig
from morphlm.flags import COMMANDS, parse_command
from morphlm.resolving import resolve


def test_help_imports_nothing_heavy():
    script = (
        "import sys, contextlib\nfrom morphlm.cli import main\n"
        "with contextlib.suppress(SystemExit): main(['--help'])\n"
        "assert not {'torch', 'numpy', 'transformers', 'tokenizers'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert all(command in done.stdout for command in COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(cli, command):
    status, output, _ = cli(command, "--help")
    assert status == 0
    assert f"usage: morphlm {command}" in output


def settings_from(*args):
    _, flags = parse_command(["pretrain", *args])
    return resolve(PretrainConfig, flags.pop("config", None), flags)


def test_a_flag_beats_the_config_wherever_it_stands():
    before, after = (
        settings_from("--batch_size", "3", "--config", "paper"),
        settings_from("--config", "paper", "--batch_size", "3"),
    )
    assert before == after
    assert (before.batch_size, before.init) == (3, "stock")
    assert settings_from("--config", "default") == PretrainConfig()


@pytest.mark.parametrize("text", ["010", "null", "a: b", "[1]", "true", "a[1].txt"])
def test_flags_that_are_text_stay_text(text):
    settings = settings_from("--output_dir", text, "--corpus", text, "--text_column", text)
    assert (settings.output_dir, settings.corpus, settings.text_column) == (text, [text], text)


def test_a_config_as_people_save_it(tmp_path):
    (tmp_path / "c.yml").write_bytes(
        "\ufeff# mine\r\nlearning_rate: 1e-4\r\ncorpus: æ.txt\r\nmax_steps: 1_000".encode()
    )
    settings = settings_from("--config", str(tmp_path / "c.yml"))
    assert (settings.learning_rate, settings.corpus, settings.max_steps) == (1e-4, ["æ.txt"], 1000)


@pytest.mark.parametrize(
    ("arguments", "config", "message"),
    [
        ("pretrain --corpus absent.txt", "", "absent.txt: no such corpus"),
        ("pretrain --corpus data/absent.txt", "", "absent.txt: no such corpus"),
        ("pretrain --corpus c.yaml", "", "c.yaml: the corpus is empty"),
        ("pretrain --corpus c.yaml", "one line", "only one distinct document"),
        ("pretrain --tokenizer morfesor", "", "unknown method 'morfesor'.*morfessor"),
        ("pretrain --tokenizer leave-as-is", "", "scoring only"),
        ("pretrain --batch_size 0", "", "--batch_size must be above 0"),
        ("pretrain --batch_size many", "", "batch_size must be .*int"),
        ("pretrain --learning_rate .nan", "", "learning_rate must be"),
        ("pretrain --hidden_size 100", "", "multiple of --num_heads"),
        ("pretrain --batch 4", "", "unrecognized arguments: --batch"),
        ("pretrain --config absent", "", "presets are bert-tiny, debug, deepspin-lstm, deepspin-transformer, default"),
        ("pretrain --config c.yaml", "max_step: 3", "c.yaml: unknown setting 'max_step'; did you mean 'max_steps'"),
        ("pretrain --config c.yaml", "seed: 1\nseed: 2", "c.yaml, line 2: 'seed' is set twice"),
        ("pretrain --config c.yaml", "seed:", "seed needs a value"),
        ("pretrain --config c.yaml", "a: &x [1]\nb: *x", "aliases"),
        ("pretrain --config c.yaml", "seed: [1", "c.yaml, line 1"),
        ("pretrain --config c.yaml", "seed=1", "setting: value"),
        ("train-tokenizer --method nope", "", "unknown method 'nope'"),
        ("train-tokenizer --corpus c.yaml --encoding nope", "a", "--encoding"),
        ("segment absent", "", "unknown tokenizer 'absent'"),
        ("segment .", "", "cannot be loaded as a tokenizer"),
        ("evaluate absent", "", "unknown model 'absent'"),
        ("score --gold absent.tsv --tokenizer leave-as-is", "", "absent.tsv: No such file"),
        ("score --gold c.yaml", "", "either --guess or --tokenizer"),
        ("compare .", "", "no finished run"),
        ("push . me/repo", "", "not a morphlm tokenizer"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(cli, tmp_path, arguments, config, message):
    (tmp_path / "c.yaml").write_text(config)
    status, output, log = cli(*arguments.split())
    assert (status, output) == (2, "")
    assert re.fullmatch(f"morphlm: error: .*{message}.*\n", log)
    assert not (tmp_path / "runs").exists()


def test_segment_reads_standard_input(tokenizer_folders):
    command = [sys.executable, "-m", "morphlm", "segment", tokenizer_folders["char"]]
    done = subprocess.run(command, input="\ufeffbø\r\n\r\nde to\n[MASK]€".encode(), capture_output=True, check=True)
    assert done.stdout.decode().splitlines() == [
        "bø\tb @@ø",
        "de to\td @@e t @@o",
        "[MASK]€\t[ @@M @@A @@S @@K @@] @@€",
    ]


def test_the_default_corpus_needs_no_download(cli):
    status, output, _ = cli("pretrain", "--config", "debug", "--tokenizer", "char")
    assert status == 0
    assert "frequency baseline" in output
    assert json.loads(cli("evaluate", "runs/char", "--json")[1])["scored_chars"] > 5000
    assert "| char" in cli("compare", "runs")[1]


def documented_commands(pattern="*.md"):
    for page in [*ROOT.glob(pattern), *sorted((ROOT / "docs").glob(pattern))]:
        text = page.read_text(encoding="utf-8").replace("\\\n", " ")
        for launcher, rest in re.findall(
            r"^(morphlm |(?:accelerate|torchrun) .*?pretrain\.py )(.*)$", text, re.MULTILINE
        ):
            yield (["pretrain"] if "pretrain.py" in launcher else []) + shlex.split(rest, comments=True)


@pytest.mark.parametrize("arguments", list(documented_commands()), ids=" ".join)
def test_documented_commands_use_flags_that_exist(arguments):
    command, flags = parse_command(arguments)
    settings, positionals = COMMANDS[command]
    given = {key: value for key, value in flags.items() if key not in (*positionals, "config", "json")}
    assert isinstance(resolve(settings, None if command == "study" else flags.get("config"), given), settings)


def test_the_walk_through_a_new_language_runs(cli, corpus, server, tmp_path):
    (tmp_path / "text.txt").write_bytes(corpus.read_bytes())
    (tmp_path / "words.txt").write_text("".join(LEXICON[0]), encoding="utf-8")
    write_gold(tmp_path / "train.tsv", LEXICON[:100])
    write_gold(tmp_path / "test.tsv", LEXICON[100:200])
    for arguments in documented_commands("new-language.md"):
        status, output, log = cli(*arguments, *(["--config", "debug"] if arguments[0] == "pretrain" else []))
        assert (status, bool(output)) == (0, True), log
    assert b"held-out words cut as by tagger" in server.repos["you/morph-tokenizer"]["files"]["README.md"]


def test_the_python_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(encoding="utf-8"), re.DOTALL):
        exec(example, {})
    assert "| morfessor" in capsys.readouterr().out
    assert (tmp_path / "runs/plurals/metrics.json").exists()
