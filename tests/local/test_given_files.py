import pytest

from local.given_files import files_in
from utils.errors import UserError


def found_in(folder, flag, names, langs="cs nl"):
    for name in names.split():
        (folder / name).touch()
    found = files_in(flag, folder, langs.split())
    return {f"{lang}.{kind}": " ".join(path.name for path in paths) for (lang, kind), paths in found.items() if paths}


@pytest.mark.parametrize(
    ("flag", "names", "expected"),
    [
        ("dictionaries", "cs.tsv NL.TXT", {"cs.dictionary": "cs.tsv", "nl.dictionary": "NL.TXT"}),
        ("outside-text", "cs_news.txt cs.ud.txt tr.txt README.md", {"cs.text": "cs.ud.txt cs_news.txt"}),
        ("word-counts", "cs.txt cs_old.txt nl_50k.txt", {"cs.counts": "cs.txt", "nl.counts": "nl_50k.txt"}),
        ("wikipedia", "cswiki-latest.xml.bz2", {"cs.wikipedia": "cswiki-latest.xml.bz2"}),
        ("keywords", "cs.txt cs.kwlist.xml cs.rttm", {"cs.keywords": "cs.kwlist.xml", "cs.rttm": "cs.rttm"}),
    ],
)
def test_a_name_that_starts_with_the_code_is_the_languages(tmp_path, flag, names, expected):
    assert found_in(tmp_path, flag, names) == expected


@pytest.mark.parametrize("flag", ["dictionaries", "outside-text", "word-counts", "keywords", "spoken-queries"])
@pytest.mark.parametrize("names", ["Czech.txt nl.txt nl.tsv", "cs.docx nl.txt nl.tsv", "ces.txt", ""])
def test_a_file_that_may_be_meant_for_a_language_is_never_passed_over(tmp_path, flag, names):
    with pytest.raises(UserError, match=f"no file for cs: it holds {names.partition(' ')[0] or 'nothing'}"):
        found_in(tmp_path, flag, names)


def test_whatever_else_goes_unused_is_named(tmp_path, capsys):
    assert found_in(tmp_path, "outside-text", "cs.txt nl.txt more.txt") == {"cs.text": "cs.txt", "nl.text": "nl.txt"}
    assert "more.txt" in capsys.readouterr().out


def test_two_candidates_are_refused_and_the_longest_code_wins(tmp_path):
    assert found_in(tmp_path, "dictionaries", "pt-BR.txt pt.tsv", "pt pt-BR")["pt.dictionary"] == "pt.tsv"
    with pytest.raises(UserError, match="several files for pt"):
        found_in(tmp_path, "dictionaries", "pt.csv", "pt pt-BR")
