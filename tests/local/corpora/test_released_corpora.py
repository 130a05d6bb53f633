import io
import os
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
import soundfile

from local.corpora.babel import babel, to_ipa
from local.corpora.fillets import PACKAGES, fillets
from local.corpora.mucs import mucs
from local.corpora.ntcir import ntcir
from local.import_corpus import import_corpus
from steps.lang.formats.symbols import read_lexicon
from steps.lexicon.words import words
from tests.synthetic.babel import make_babel
from tests.synthetic.mucs import NAMES, make_mucs
from tests.synthetic.ntcir import make_ntcir
from utils.datadir import read_durations, read_table
from utils.errors import UserError

CORPUS, OUT = Path("corpus"), Path("out")


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def imported(name, lang):
    import_corpus(OUT / f"{name}.tsv", data := Path("data", lang, name), lang=lang)
    assert not (data / "problems.txt").exists()
    return data


@pytest.mark.parametrize("layout", ["released", "baseline"])
def test_mucs(layout):
    truth = make_mucs(CORPUS, train=2, test=1, blind=1, layout=layout)
    mucs(CORPUS, OUT)
    texts = {code: read_table(imported(f"{code}/train", code) / "text") for code in NAMES}
    assert texts["hi"] == read_table(CORPUS / "Hindi/train/transcription.txt")
    assert texts["hi"].keys() == texts["mr"].keys() and texts["hi"] != texts["mr"]
    assert list(read_table(imported("ta/test", "ta") / "text")) == ["000100000"]
    blind = imported("blind", "hi")
    assert read_durations(blind).keys() == truth.keys() and not (blind / "text").exists()


def test_mucs_asks_which_language_a_bare_archive_is():
    make_mucs(CORPUS, langs=["hi"], train=1, test=1, blind=0)
    with pytest.raises(UserError, match="no known language"):
        mucs(CORPUS / "Hindi", OUT)


def test_babel():
    only_in_dev = make_babel(CORPUS, train_calls=2, dev_calls=1, turns=6)
    babel(CORPUS, OUT, lang="tr")
    data = imported("train", "tr")
    assert len(read_table(data / "text")) == 24
    assert list(read_table(data / "spk2utt")) == ["10000_inLine", "10000_outLine", "10001_inLine", "10001_outLine"]
    assert not set(only_in_dev) & read_lexicon(OUT / "lexicon.txt").keys()
    words(data, Path("dict"), lang="tr", dictionary=OUT / "lexicon.txt")
    assert read_lexicon(Path("dict/syllables.txt"))["çocuklar"] == [
        ("tʃ", "o", ".", "dʒ", "u", "k", ".", "l", "a", "ɾ")
    ]
    babel(CORPUS, OUT, lang="tr", pack="limited")
    assert len(read_table(imported("train", "tr") / "text")) == 12


def test_babel_tags_compounds_and_romanisation():
    make_babel(CORPUS, train_calls=1, dev_calls=1, turns=3)
    transcript = min(CORPUS.glob("*/training/transcription/*"))
    transcript.write_text("[0.0]\r\n<no-speech>\r\n[0.5]\r\n(()) *ev* <laugh> o_da ~\r\n[2]\r\n<foreign> ev-\r\n")
    (CORPUS / "conversational/reference_materials/lexicon.txt").write_text(
        'ev-\tev-\te f\nev\tev\t" e v\t" e w\no_da\to_da\t" o # d a\n'
    )
    babel(CORPUS, OUT, lang="tr")
    data = imported("train", "tr")
    assert list(read_table(data / "text").values())[:2] == ["<unk> ev <noise> o da", "<unk> ev"]
    assert read_table(data / "segments")[f"{transcript.stem}_0000500"] == f"{transcript.stem} 0.5000 2.0000"
    assert (OUT / "lexicon.txt").read_text() == "da d a\nev e v\nev e w\no o\n"


@pytest.mark.parametrize(
    ("given", "ipa"),
    [
        ('" t`_h a: . % dZ 1 r\\`', "ʈʰ aː . dʒ ɨ ɻ"),
        ("m a: _3 # b_< E~ N _1", "m aː³ . ɓ ɛ̃¹ ŋ"),
        ("t_S aj |\\|\\", "tʃ aj ǁ"),
    ],
)
def test_x_sampa(given, ipa):
    assert to_ipa(given) == tuple(ipa.split())


def test_ntcir():
    table = make_ntcir(CORPUS, train=1, dev=1, test=1, ipus=2, held_out_ipus=2)
    ntcir(table, OUT)
    assert read_table(imported("test", "ja") / "utt2doc") == {"07-03_0000": "07-03", "07-03_0001": "07-03"}
    table.write_text(table.read_text() + "spare\t07-03\t9\twav/07-03.wav\t0\t1\t音声\n")
    with pytest.raises(UserError, match=r"(?s)segments.tsv:8: 'spare'.*kanji"):
        ntcir(table, OUT)


def make_packages(folder):
    """Three levels of the game, with a line for each rule that leaves one out."""
    lines = {"fine": ("Zo’n zee-egel!", 1), "digit": ("3 vissen", 1), "short": ("ja", 0.5), "silent": ("", 1)}
    files = {package: {} for package in PACKAGES}
    for code in ("cs", "nl"):
        for level in ("start", "gems", "ufo"):
            script = "".join(
                f'dialogId("{n}", "font_big",\n"A \\"b\\"")\ndialogStr(\n"{t}")\n' for n, (t, _) in lines.items()
            )
            files[PACKAGES[0]][f"script/{level}/demo_dialogs_{code}.lua"] = script.encode()
            for name, (_, seconds) in lines.items():
                soundfile.write(sound := io.BytesIO(), np.zeros(round(8000 * seconds)), 8000, format="OGG")
                files[f"{PACKAGES[0]}-{code}"][f"sound/{level}/{code}/{name}.ogg"] = sound.getvalue()
    folder.mkdir()
    for package, members in files.items():
        with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:xz", preset=0) as archive:
            for name, content in members.items():
                member = tarfile.TarInfo(f"./usr/share/games/fillets-ng/{name}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        parts = {"debian-binary": b"2.0\n", "control.tar": b"odd", "data.tar.xz": data.getvalue()}
        content = b"".join(f"{n:48}{len(c):<10}`\n".encode() + c + b"\n" * (len(c) % 2) for n, c in parts.items())
        (folder / f"{package}_1.0_all.deb").write_bytes(b"!<arch>\n" + content)


def test_fillets_from_packages_and_unpacked():
    make_packages(CORPUS)
    fillets(OUT, corpus=CORPUS)
    shutil.move(OUT / "game", "game")
    fillets(OUT, corpus=Path("game"))
    for name, level in {"train": "start", "dev": "gems", "test": "ufo"}.items():
        data = imported(f"nl/{name}", "nl")
        assert read_table(data / "text") == {f"nl-{level}-fine": "zo'n zee egel"}
        assert (data / "utt2spk").read_text().split()[1] == "nl-big"
    package = min(CORPUS.iterdir())
    package.write_bytes(package.read_bytes()[:300])
    with pytest.raises(UserError, match="can't be unpacked"):
        fillets(OUT, corpus=CORPUS)


def test_fillets_uses_lists_of_its_own_where_apt_has_none(monkeypatch):
    make_packages(CORPUS)
    Path("bin").mkdir()
    Path("bin/apt-get").write_text(
        '#!/bin/sh\ncase "$*" in *Dir::State::Lists=*update) touch updated;;\n'
        f'*Dir::State::Lists=*download*) [ -e updated ] && cp "{CORPUS.absolute()}"/*.deb .;; *) exit 100;; esac\n'
    )
    Path("bin/apt-get").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}:{os.environ['PATH']}")
    fillets(OUT)
    assert len(read_table(imported("cs/train", "cs") / "text")) == 1


def test_fillets_without_apt_says_where_the_packages_are(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UserError, match=r"no apt-get.*Debian mirror.*--corpus"):
        fillets(OUT)


def test_malayalam_has_the_counts_of_open3(shared):
    import_corpus(shared / "corpora/ml-msc/test.tsv", OUT, lang="ml")
    texts = read_table(OUT / "text")
    assert (len(texts), len(" ".join(texts.values()).split())) == (363, 1319)
