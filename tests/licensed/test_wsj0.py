import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from miniature import bigram, compress, put, write_wsj0, wsj_texts

from lmsenh.errors import InputError

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module")
def wsj0(local):
    return local("wsj0")


@pytest.fixture(scope="module")
def dot(tmp_path_factory):
    return tmp_path_factory.mktemp("dot") / "011c0200.dot"


@pytest.mark.parametrize(
    "written, scored",
    [
        (r"It isn\'t I\. B\. M\.", "IT ISN'T I. B. M."),
        ("[loud_breath] one [<door_slam] [chair>] two [ring/] three [/ring]", "ONE TWO THREE"),
        ("~ one . two ~~", "ONE TWO"),
        (r"<the> <it\'s> *nuclear* plant", "THE IT'S NUCLEAR PLANT"),
        (r"\(LEFT-PAREN sold \)RIGHT-PAREN \.PERIOD", "(LEFT-PAREN SOLD )RIGHT-PAREN .PERIOD"),
        ("[bad_recording]", ""),
        ("the: s:o : <*no*> **", "THE SO NO"),
        (r"\%PERCENT \.POINT \-\-DASH", "PERCENT POINT -DASH"),
        ("share -holders reseachers compaign approaches-", "SHARE HOLDERS RESEARCHERS CAMPAIGN APPROACHES"),
    ],
)
def test_transcripts_keep_the_spoken_words(wsj0, dot, written, scored):
    put(dot, f"{written} (011C020A)\n")
    assert wsj0.read_dot(dot) == {"011c020a": scored}


MARKED = st.tuples(
    st.from_regex(r"[A-Za-z][a-z'.-]{0,6}", fullmatch=True),
    st.sampled_from(["{}", "<{}>", "*{}*", "[noise] {}", "{} [<x]", "[x/] {} [/x]", "{} .", "~ {}", "\t{}  "]),
)


@quick
@given(st.lists(st.lists(MARKED, max_size=5), max_size=3), st.sampled_from(["\n", "\r\n", " \n\n"]), st.booleans())
def test_marks_and_line_ends_do_not_change_the_words(wsj0, dot, sentences, end, bom):
    written = [" ".join(form.format(word.replace("'", "\\'")) for word, form in words) for words in sentences]
    put(dot, "\ufeff" * bom + end.join(f"{text} (011c020{number})" for number, text in enumerate(written)))
    assert list(wsj0.read_dot(dot).values()) == [" ".join(word.upper() for word, _ in words) for words in sentences]


@quick
@given(st.lists(st.one_of(st.binary(max_size=4), st.sampled_from(b"( ) [ ] < > * \\ a (011c0201)".split(b" ")))))
def test_any_bytes_give_transcripts_or_an_error_that_names_the_file(wsj0, dot, pieces):
    put(dot, b"".join(pieces) + b" (011c0202)\n")
    try:
        transcripts = wsj0.read_dot(dot)
    except InputError as error:
        assert str(dot) in str(error)
    else:
        assert "011c0202" in transcripts
        assert all(text == " ".join(text.split()) and "\\" not in text for text in transcripts.values())


def test_a_line_without_an_id_is_named(wsj0, dot):
    put(dot, "one (011c0201)\ntwo (011c02\n")
    with pytest.raises(InputError, match=r"011c0200\.dot, line 2"):
        wsj0.read_dot(dot)


@pytest.mark.parametrize("discs, upper, below", [(True, False, ""), (True, True, ""), (False, False, "wsj0")])
def test_every_layout_gives_the_same_corpus(wsj0, tmp_path, discs, upper, below):
    put(tmp_path / "13-1.1/wsj1/si_tr_s/460/460c0201.wv1", b"WSJ1 has a folder of that name too")
    corpus = wsj0.Wsj0(write_wsj0(tmp_path, discs, upper) / below)
    assert corpus.transcripts(corpus.training) == wsj_texts()["si_tr_s"]
    assert corpus.bigram()["BUY-BACK", "BUY-BACK"] == (-0.8, 0)


@pytest.mark.parametrize("pack", [compress, lambda text: gzip.compress(text.encode()), str.encode])
def test_the_bigram_is_read_however_the_copy_keeps_it(wsj0, tmp_path, pack):
    put(tmp_path / "wsj0/si_tr_s/011/011c0201.wv1", b"")
    put(path := tmp_path / "wsj0/doc/lng_modl/base_lm/bcb05cnp.z", pack(bigram()))
    assert len(wsj0.Wsj0(tmp_path).bigram()) == 7 + 6 * 6
    put(path, path.read_bytes()[:-40])
    with pytest.raises(InputError, match=r"bcb05cnp\.z"):
        wsj0.Wsj0(tmp_path).bigram()


def test_spoken_punctuation_and_compounds_get_the_phones_of_their_parts(wsj0):
    assert wsj0.compounds([",COMMA", '"END-QUOTE', "STOCKS", "XQZT-BACK", "--"]) == {
        ",COMMA": "K AA M AH",
        '"END-QUOTE': "EH N D K W OW T",
    }
