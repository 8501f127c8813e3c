import csv
import gzip
import io
import json
import shutil
import unicodedata

import pyarrow
import pyarrow.parquet
import pytest
from conftest import invent_lines

from morphlm import InputError
from morphlm_tokenizers.corpus import read_corpus
from morphlm_tokenizers.settings import CorpusSettings
from morphlm_tokenizers.textfile import read_lines

LINES = ["Blåbær, æbler; øl", "null", "nan", "2020-01-02", "010", '"Hej," sagde hun', "a\u2028b  c"]
PLAIN = "\n".join(LINES) + "\n"


def read(*paths, **settings):
    return read_corpus(CorpusSettings(corpus=[str(path) for path in paths], **settings))


def table(delimiter):
    output = io.StringIO()
    csv.writer(output, delimiter=delimiter).writerows([("id", "Text"), *enumerate(LINES)])
    return output.getvalue().encode("utf-8-sig")


FORMS = {
    "a[1].txt": PLAIN.encode(),
    "æ ø.txt": PLAIN.encode("utf-8-sig"),
    "crlf.txt": PLAIN.replace("\n", "\r\n\r\n").encode(),
    "unfinished.txt": PLAIN.strip().encode(),
    "nfd.txt": unicodedata.normalize("NFD", PLAIN).encode(),
    "packed.txt.gz": gzip.compress(PLAIN.encode()),
    "rows.jsonl": "".join(json.dumps({"text": line}) + "\n" for line in LINES).encode(),
    "array.json": json.dumps([{"text": line} for line in LINES], indent=1).encode(),
    "titled.csv": b"sep=;\nMy corpus;\n\n" + table(";")[3:],
    "commas.csv": table(","),
    "semicolons.csv": table(";"),
    "tabs.tsv": "".join(f"{i}\t{line}\n" for i, line in enumerate(["text", *LINES])).encode(),
    "quoted.tsv": table("\t"),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_documents(tmp_path, name):
    (tmp_path / name).write_bytes(FORMS[name])
    assert list(read(tmp_path / name)) == LINES


def test_parquet_and_folders(tmp_path):
    pyarrow.parquet.write_table(pyarrow.table({"text": [*LINES[:3], None]}), tmp_path / "a.parquet")
    (tmp_path / "more").mkdir()
    (tmp_path / "more/b.txt").write_text("\n".join(LINES[3:]), encoding="utf-8")
    (tmp_path / "README.md").write_text("About this corpus")
    (tmp_path / ".DS_Store").write_bytes(b"\0\1")
    assert list(read(tmp_path)) == LINES


def test_a_folder_reads_the_same_after_a_run_is_stored_in_it(tmp_path, run):
    (tmp_path / "text.txt").write_text(PLAIN, encoding="utf-8")
    shutil.copytree(run, tmp_path / "runs/bpe")
    assert list(read(tmp_path)) == LINES


def test_a_hub_dataset_streams_up_to_a_budget(server):
    server.repos["me/texts"] = {"private": False, "files": {"train.txt": "\n".join(invent_lines(50)).encode()}}
    assert list(read("me/texts")) == invent_lines(50)
    assert list(read("me/texts", chars_per_source=1)) == invent_lines(1)
    with pytest.raises(InputError, match="me/absent: no such file"):
        read("me/absent")


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-16-le"])
def test_other_encodings_need_the_flag(tmp_path, encoding):
    (tmp_path / "c.txt").write_text("abc\nblåbær\n", encoding=encoding)
    with pytest.raises(InputError, match=r"c\.txt, line \d.*--encoding"):
        read(tmp_path / "c.txt")
    assert list(read(tmp_path / "c.txt", encoding=encoding)) == ["abc", "blåbær"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.txt", " \n\n", "empty"),
        ("c.csv", "id,body\n1,hej\n", "--text_column: id, body"),
        ("c.csv", "id,text\n1,hej, du\n", "line 2: 3 fields"),
        ("c.csv", '\nid,text\n1,"hej\n2,du\n', "line 4: broken quoting"),
        ("c.jsonl", '{"body": "hej"}\n', "--text_column: body"),
        ("c.jsonl", '{"text": "a"}\n{"text": \n', "line 2: not JSON"),
        ("c.jsonl", '{"text": ["a"]}\n', "holds list"),
        ("c.jsonl", '{"text": "\\ud83d"}\n', "surrogate"),
        ("c.txt.gz", "not packed", "gzip"),
        ("c.parquet", "not parquet", "Parquet"),
        ("c.tsv", "cats\tcat @@s\t100\ndog\tdog\t000\n", "gold"),
        ("c.txt", "cats cat s\ndog dog\n", "gold"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(tmp_path / name)


def test_a_line_past_the_limit_is_refused(tmp_path):
    (tmp_path / "c.txt").write_text("ok\n" + "x" * 100)
    with pytest.raises(InputError, match="line 2: longer than the limit of 50"):
        list(read_lines(tmp_path / "c.txt", "utf-8", 50))


@pytest.mark.parametrize(("lines", "low", "high"), [(500, 0.09, 0.1), (20_000, 0.04, 0.06), (150_000, 0.01, 0.0101)])
def test_held_out_is_a_hundredth_raised_to_100_000_characters_and_at_most_a_tenth(tmp_path, lines, low, high):
    (tmp_path / "c.txt").write_text("".join(f"{i:0100}\n" for i in range(lines)))
    training, held_out = read(tmp_path / "c.txt").split()
    assert len(training) + len(held_out) == lines
    assert low <= len(held_out) / lines <= high


def test_the_split_follows_content_not_order_and_keeps_copies_together(tmp_path):
    lines = invent_lines(300) * 2 + ["Cookies are used."] * 3000
    (tmp_path / "a.txt").write_text("\n".join(lines), encoding="utf-8")
    (tmp_path / "b.txt").write_text("\n".join(reversed(lines)), encoding="utf-8")
    training, held_out = read(tmp_path / "a.txt").split()
    assert len(held_out) > 10
    assert not set(training) & set(held_out)
    assert sorted(held_out) == sorted(read(tmp_path / "b.txt").split()[1])


@pytest.mark.parametrize("joint", [" ", ""])
def test_one_long_line_still_has_a_held_out_part(tmp_path, joint):
    text = joint.join(" ".join(invent_lines(900)).split())
    (tmp_path / "c.txt").write_text(text, encoding="utf-8")
    documents = read(tmp_path / "c.txt")
    assert joint.join(documents) == text
    assert 0 < documents.split()[1].chars <= len(text) / 10


def test_mixing_takes_a_shuffled_share_of_each_source(tmp_path):
    for letter in "ab":
        (tmp_path / letter).write_text("".join(f"{letter}{i:09}\n" for i in range(1000)))
    mixed = list(read(tmp_path / "a", tmp_path / "b", chars_per_source=500))
    assert [line[0] for line in mixed] == ["a"] * 50 + ["b"] * 50
    assert int(mixed[49][1:]) > 500
