"""The folder that holds a segmenter of any method."""

import shutil
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Literal

from utils.errors import UserError
from utils.files import read_versioned, write_versioned
from utils.language import FIRST_RULE, Language, load_language
from utils.stamps import STAMPS
lazy from local.subwords.segmenters.classifier_and_ranker import SupervisedSegmenter
lazy from local.subwords.segmenters.phonetic import PhoneticSegmenter
lazy from local.subwords.segmenters.random_cuts import RandomSegmenter
lazy from local.subwords.segmenters.unigram import UnigramSegmenter
lazy from local.subwords.words.letters import Segmenter
lazy from local.subwords.words.pronunciations import WordLexicon
lazy from local.subwords.words.wordlists import Analyses

SegmenterMethod = Literal["phone", "syllable", "random", "morfessor", "sentencepiece", "classifier", "ranker"]
PHONETIC, SUPERVISED = ("phone", "syllable"), ("classifier", "ranker")

SEGMENTER_FILE = "segmenter.json"
SEGMENTER_FORMAT = 1
# The word inventory inside a segmenter's or a unit inventory's folder.
DICTIONARY = "dict"


def write_settings(folder: Path, method: SegmenterMethod, language: Language, **settings: object) -> None:
    described = {"method": method, "lang": language.code, "language": asdict(language)}
    write_versioned(folder / SEGMENTER_FILE, SEGMENTER_FORMAT, described | settings)


def read_settings(folder: Path) -> dict[str, Any]:
    if not (folder / SEGMENTER_FILE).is_file():
        raise UserError(f"{folder} holds no segmenter: make one with local/subwords/train.py")
    return read_versioned(folder / SEGMENTER_FILE, SEGMENTER_FORMAT)


def copy_model(source: Path, target: Path) -> None:
    """Take in another step's folder, so that ours still works when it is moved."""
    ignored = shutil.ignore_patterns(STAMPS, "log")
    shutil.copytree(source, target, ignore=ignored, copy_function=shutil.copyfile, dirs_exist_ok=True)


def language_of(folder: Path) -> Language:
    """As it was when the segmenter was trained. Those of the first rule name only its code."""
    if saved := (settings := read_settings(folder)).get("language"):
        return Language.from_saved(saved)
    return replace(load_language(settings["lang"]), letters=None, rule=FIRST_RULE)


def load_segmenter(folder: Path, candidates: Analyses | None = None) -> Segmenter:
    """`candidates` are an outside analyser's, for a supervised segmenter to choose from."""
    settings = read_settings(folder)
    method = settings["method"]
    if method in SUPERVISED:
        word_lexicon = WordLexicon(folder / DICTIONARY) if settings["phonetic"] else None
        return SupervisedSegmenter.load(folder, method == "ranker", word_lexicon, candidates or {})
    if candidates:
        raise UserError(f"{folder} holds a {method} segmenter, and only a classifier or a ranker takes candidates")
    if method in PHONETIC:
        return PhoneticSegmenter.load(folder, method, WordLexicon(folder / DICTIONARY))
    return RandomSegmenter(settings["probability"]) if method == "random" else UnigramSegmenter.load(folder)
