import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from morphlm import InputError
from morphlm_tokenizers.gold import GoldRow, read_gold
from morphlm_tokenizers.gold_sets import COMMIT, load_gold
from morphlm_tokenizers.runtime.align import surface_morphs
from morphlm_tokenizers.settings import GoldSettings

ROWS = [
    ("blåbærene", ("blå", "bær", "ene")),
    ("nan", ("nan",)),
    ("#tag", ("#tag",)),
    ("1984", ("1984",)),
    ("e-mail", ("e-mail",)),
    ("e-mails", ("e-mail", "s")),
    ("tries", ("try", "s")),
]


def form(delimiter, separator, rows=ROWS):
    return "".join(f"{word}{delimiter}{separator.join(morphs)}\n" for word, morphs in rows)


FORMS = {
    **{f"{d!r} and {s!r}": form(d, s) for d in "\t,;" for s in (" @@", "-", "/", "+", " + ", "|", " ")},
    "spaces": form(" ", " "),
    "spaces and hyphens": form(" ", "-"),
    "header": "word\tsegmentation\n" + form("\t", "-"),
    "spreadsheet": "\ufeffDanish gold;\r\n;\r\nWord;Morphemes\r\n" + form(";", "+").replace("\n", "\r\n") + ";\r\n",
    "columns in another order": "n,,Morphs,Word\n" + "".join(f"1,,{'+'.join(m)},{word}\n" for word, m in ROWS),
    "quoted": "".join(f'"{word}","{"/".join(morphs)}"\n' for word, morphs in ROWS),
    "blank lines": "\n" + form("\t", " @@").replace("\n", "\n\n").strip(),
    "decomposed": unicodedata.normalize("NFD", form("\t", " @@")),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("forms") / "gold.txt"

    def call(text, **settings):
        path.write_bytes(text.encode())
        return read_gold(path, GoldSettings(**settings))

    return call


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_rows(read, name):
    assert [row[:2] for row in read(FORMS[name])] == ROWS


def test_oddities_are_read_as_the_official_scorer_does(read):
    assert read('ice creams\tice cream @@s\t010\nab\ta @@ @@b\t1\nab\t@@a @@b\na|b\ta|b\n" Hi "\t" Hi "\n') == [
        GoldRow("ice creams", ("ice", "cream", "s"), "010", (1, 2)),
        GoldRow("ab", ("a", "", "b"), "1"),
        GoldRow("ab", ("@@a", "b")),
        GoldRow("a|b", ("a", "b")),
        GoldRow('" Hi "', ('"', "Hi", '"'), "", (1, 1, 1)),
    ]


def test_one_column_with_pipes(read):
    assert read("tid|s|rum\nhede\n") == [GoldRow("tidsrum", ("tid", "s", "rum")), GoldRow("hede", ("hede",))]


@pytest.mark.parametrize(
    ("text", "message", "settling", "first"),
    [
        ("cats\tcat-s\ndogs\tdog+s\n", "--separator", {"separator": "-"}, ("cat", "s")),
        ("cats;cat-s;a,b\ndogs;dog-s;c,d\n", "--delimiter", {"delimiter": "semicolon"}, ("cat", "s")),
        ("went\tgo\ncats\tcat @@s\ndogs\tdog @@s\n", "--header", {"header": False}, ("go",)),
    ],
)
def test_an_ambiguous_file_names_the_flag_that_settles_it(read, text, message, settling, first):
    with pytest.raises(InputError, match=message):
        read(text)
    assert read(text, **settling)[0].morphs == first


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "empty"),
        ("The cat sat on the mat.\nIt was a warm day, and we slept.\nNobody came by.\n", "--corpus"),
        ("cat-s\tcats\ndog\tdog\n", "first column"),
        ("cats\ndogs\n", "one column"),
        ("cats\tcat @@s\ndogs\nhens\then @@s\n", "line 2"),
        ("dogs\ncats\tcat @@s\nhens\then @@s\n", "line 1"),
    ],
)
def test_bad_gold_names_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


morph_lists = st.lists(st.text("abcæø1#", min_size=1, max_size=4), min_size=1, max_size=4).map(tuple)


@given(
    st.lists(morph_lists, min_size=1, max_size=6),
    st.sampled_from("\t,; "),
    st.sampled_from([" @@", "-", "/", "+", " "]),
)
def test_written_gold_reads_back(read, analyses, delimiter, separator):
    rows = [("".join(morphs), morphs) for morphs in analyses]
    assert [row[:2] for row in read(form(delimiter, separator, rows))] == rows


@given(st.text('ab \t\n,;"|-+@', max_size=40))
def test_any_text_gives_rows_or_an_input_error(read, text):
    try:
        rows = read(text)
    except InputError:
        return
    assert rows
    assert all(row.word and row.morphs for row in rows)


@pytest.mark.parametrize(
    ("word", "morphs", "expected"),
    [
        ("urbanizes", "urban ize s", "urban ize s"),
        ("tries", "try s", "trie s"),
        ("running", "run ing", "runn ing"),
        ("making", "make ing", "mak ing"),
        ("Unhappiness", "un happy ness", "Un happi ness"),
    ],
)
def test_canonical_morphemes_align_to_the_surface(word, morphs, expected):
    assert surface_morphs(word, morphs.split()) == tuple(expected.split())


@given(st.text(min_size=1, max_size=12), st.lists(st.text(max_size=5), min_size=1, max_size=5))
def test_aligned_morphs_always_spell_the_word(word, morphs):
    aligned = surface_morphs(word, morphs)
    assert "".join(aligned) == word
    assert all(aligned)
    assert len(aligned) <= len(morphs)


def test_public_gold_is_fetched_from_its_commit_once(server):
    path = f"/{COMMIT}/data/surprise/mon.word.train.tsv"
    server.downloads[path] = b"cats\tcat @@s\t100\n"
    expected = [GoldRow("cats", ("cat", "s"), "100")]
    assert load_gold("sigmorphon2022:mon", GoldSettings(), "train") == expected
    del server.downloads[path]
    assert load_gold("sigmorphon2022:mon.word.train", GoldSettings(), "test") == expected
    with pytest.raises(InputError, match=r"could not download .*/data/hun.word.test.gold.tsv"):
        load_gold("sigmorphon2022:hun", GoldSettings(), "test")
    with pytest.raises(InputError, match="ces, eng, mon"):
        load_gold("sigmorphon2022:dan.sentence", GoldSettings(), "test")
