import shutil
import subprocess
import unicodedata
from statistics import fmean

import pytest

from local.subwords.score import measure, score
from local.subwords.segmenters.folder import load_segmenter
from local.subwords.train import train_segmenter
from utils.errors import UserError
from utils.files import ROOT

UNSUPERVISED = ["phone", "syllable", "random", "morfessor", "sentencepiece"]
MALAYALAM = ["കേരളം", "കേരളത്തിൽ", "മലയാളം", "മലയാളത്തിൽ", "പുസ്തകം", "പുസ്തകങ്ങൾ", "കുട്ടി", "കുട്ടികൾ", "വീട്ടിൽ", "അക്ഷരം"]


def best(folder, words):
    return [options[0] for options in load_segmenter(folder).segment(words)]


@pytest.mark.parametrize("method", UNSUPERVISED)
def test_unseen_words_join_back_with_their_marks_in_place(method, tmp_path):
    (tmp_path / "words").write_text("\n".join(MALAYALAM))
    train_segmenter(tmp_path / "words", tmp_path / "model", method=method, lang="ml")
    moved = shutil.move(tmp_path / "model", tmp_path / "moved")
    words = [*MALAYALAM, "വിദ്യാർത്ഥികളുടെ", "ഒ", "x1"]
    results = load_segmenter(moved).segment(words, 3)
    for word, options in zip(words, results, strict=True):
        assert 1 <= len(options) == len(set(options)) <= 3
        for pieces in options:
            assert "".join(pieces) == word
            assert not any(unicodedata.category(piece[0]).startswith("M") for piece in pieces)
    assert len(results[len(MALAYALAM)][0]) > 1


@pytest.mark.parametrize(
    ("method", "expected"), [("phone", ["ch a t a", "k o l o t o č"]), ("syllable", ["cha ta", "ko lo toč"])]
)
def test_cuts_by_sound(method, expected, gold_file, tmp_path):
    train_segmenter(gold_file, tmp_path, method=method, lang="cs")
    assert list(map(" ".join, best(tmp_path, ["chata", "kolotoč"]))) == expected


def test_random_pieces_are_as_long_as_gold_morphs(gold, gold_file, tmp_path):
    train_segmenter(gold_file, tmp_path, method="random", lang="cs")
    pieces = best(tmp_path, ["".join(morphs) for morphs in gold[0]])
    assert fmean(map(len, pieces)) == pytest.approx(fmean(map(len, gold[0])), rel=0.07)


@pytest.mark.parametrize(
    ("method", "phonetic", "least"),
    [("morfessor", False, 60), *((name, flag, 97) for name in ("classifier", "ranker") for flag in (False, True))],
)
def test_regular_morphs_are_learnt(method, phonetic, least, gold, gold_file, tmp_path):
    train_segmenter(gold_file, tmp_path, method=method, lang="cs", phonetic=phonetic)
    guesses = best(tmp_path, ["".join(morphs) for morphs in gold[1]])
    assert measure((guess, [morphs]) for guess, morphs in zip(guesses, gold[1], strict=True)).f > least


def test_ranker_takes_unseen_stems_and_outside_candidates(gold_file, tmp_path):
    (tmp_path / "analyser").write_text("hradem\th:a radem:b, hra:a dem:b, hrade:a m:b\n")
    model = tmp_path / "model"
    train_segmenter(gold_file, model, method="ranker", lang="cs", phonetic=False, candidates=tmp_path / "analyser")
    assert best(model, ["předkanálového"]) == [("před", "kanál", "ov", "ého")]
    (top_two,) = load_segmenter(model).segment(["hradem"], 5)
    assert len(top_two) == 2
    assert set(top_two) < {("h", "radem"), ("hra", "dem"), ("hrade", "m")}
    later = load_segmenter(model, {"zuby": [("z", "uby"), ("zub", "y")]})
    assert later.segment(["zuby"], 2) == [[("zub", "y"), ("z", "uby")]]


def test_the_commands_keep_words_as_typed(gold_file, tmp_path, capsys):
    train = [ROOT / "local/subwords/train.py", "--method", "syllable", "--lang", "cs", gold_file, tmp_path / "model"]
    subprocess.run(train, check=True)
    typed = "\ufeffKolotoc\u030c\r\n\r\nvoda 12\nčerno-bílá\n<unk>\n?\n"
    done = subprocess.run(
        [ROOT / "local/subwords/segment.py", tmp_path / "model"], input=typed.encode(), capture_output=True, check=True
    )
    expected = "Kolotoc\u030c\tKo lo toc\u030c\nvoda\tvo da\nčerno-bílá\tčer no- bí lá\n<unk>\t<unk>\n?\t?\n"
    assert done.stdout.decode() == expected

    (tmp_path / "gold").write_text("voda\tvod @@a\nnebo\tne @@bo\n")
    score(tmp_path / "model", tmp_path / "gold")
    assert "word accuracy 50.00 [ 1 / 2 ]\nmorph F 50.00" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("content", "method", "message"),
    [("\n", "morfessor", "holds no words"), ("pes\n", "ranker", "words:1: expected"), ("a\ta\n", "ranker", "at least")],
)
def test_unusable_training_words_are_refused(content, method, message, tmp_path):
    (tmp_path / "words").write_text(content)
    with pytest.raises(UserError, match=message):
        train_segmenter(tmp_path / "words", tmp_path / "model", method=method, lang="cs")


@pytest.mark.slow
def test_czech_training_words_held_out(shared, tmp_path):
    lines = (shared / "morphs/ces.word.train.tsv").read_text().splitlines()
    (tmp_path / "train").write_text("\n".join(lines[::4]))
    train_segmenter(tmp_path / "train", tmp_path / "model", method="ranker", lang="cs", phonetic=False)
    held_out = dict(line.split("\t") for line in lines[2::40])
    analyses = ([tuple(morphs.split(" @@"))] for morphs in held_out.values())
    assert measure(zip(best(tmp_path / "model", list(held_out)), analyses, strict=True)).f > 88
