import pytest

from steps.lang.formats.symbols import read_symbols
from steps.lang.lang import lang
from steps.lang.phones import phones
from utils.errors import UserError
from utils.jobs import output_of, q

LEXICON = "ta t a\nta2 t a\ntak t a k\nka+ k a\nk k\n"


def make_lang(folder, lexicon=LEXICON):
    for name, text in (("frozen", LEXICON), ("dict", lexicon)):
        (folder / name).mkdir()
        (folder / name / "lexicon.txt").write_text(text)
    phones([folder / "frozen"], folder / "phones")
    lang(folder / "phones", folder / "dict", folder / "lang")
    return folder / "lang"


def can_say(folder, tokens, said):
    def acceptor(symbols, table):
        numbers = [read_symbols(folder / table)[symbol] for symbol in symbols.split()]
        lines = [f"{state} {state + 1} {number} {number}" for state, number in enumerate(numbers)]
        return f"<(echo {q(chr(10).join([*lines, str(len(numbers))]))} | fstcompile)"

    compose = f"fstcompose {q(folder)}/L.fst {acceptor(tokens, 'words.txt')} | fstarcsort"
    return bool(output_of(f"{compose} | fstcompose {acceptor(said, 'phones.txt')} - | fstprint"))


def test_silence_may_follow_a_word_but_not_a_unit_inside_one(tmp_path):
    folder = make_lang(tmp_path)
    assert can_say(folder, "ta k", "SIL t a SIL k")
    assert can_say(folder, "ka+ k", "k a k SIL")
    assert not can_say(folder, "ka+ k", "k a SIL k")


def test_homophones_and_prefixes_leave_the_lexicon_determinisable(tmp_path):
    folder = make_lang(tmp_path)
    assert output_of(f"fstdeterminizestar --max-states=1000 {q(folder)}/L_disambig.fst | fstprint")
    with pytest.raises(UserError):
        output_of(f"fstdeterminizestar --max-states=1000 {q(folder)}/L.fst | fstprint")


@pytest.mark.parametrize(
    ("line", "cause"),
    [("ta\n", ":1: ta has no pronunciation"), ("#0 t\n", ":1: #0 is reserved"), ("xa x a\n", "xa has a phone .*: x")],
)
def test_a_bad_entry_is_named(tmp_path, line, cause):
    with pytest.raises(UserError, match=cause):
        make_lang(tmp_path, line)
