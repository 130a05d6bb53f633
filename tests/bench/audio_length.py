"""Whether decisions that were tuned on dev hold on audio of other lengths.

`python -m tests.bench.audio_length WORK LANG OUT` prints the ATWV and the MTWV of a finished recipe's frozen systems on
parts of the test audio, on all of it, on copies of it, and on it among copies of the dev audio, where its keywords are
rare. Each set is searched once, and its raw hits are copied; the decisions are made afresh for every length.
"""

from pathlib import Path
from statistics import fmean

from local.fusion.scores.power_mean import HitFusion
from local.kws.classifier.candidates import Archive
from local.kws.classifier.detector import LEXICON, Detector, decide
from local.kws.search import search
from local.search.hits import read_hits
from local.search.nist.formats import ECF_FILE, RTTM_FILE, Detections, read_ecf, read_rttm
from local.search.nist.keywords import KeywordList, read_keywords, write_kwlist
from local.search.nist.reference import Reference
from local.search.nist.twv import score_detections
from steps.lexicon.pronouncer import load_pronouncer
from utils.cli import run_command

PARTS, COPIES = 4, 8
UNITS = ("phone", "syllable", "morfessor")


def heard(task, hit_lists):
    """A stretch of audio is tables that name recordings: its excerpts, its words, and then lists of raw hits."""
    return [read_ecf(task / ECF_FILE), read_rttm(task / RTTM_FILE), *hit_lists]


def parts_of(audio, count):
    names = sorted({excerpt.recording for excerpt in audio[0]})
    runs = [set(names[n * len(names) // count : (n + 1) * len(names) // count]) for n in range(count)]
    return [[[row for row in table if row.recording in run] for table in audio] for run in runs]


def joined(stretches):
    return [
        [row._replace(recording=f"{n}-{row.recording}") for n, table in enumerate(tables) for row in table]
        for tables in zip(*stretches, strict=True)
    ]


def score(audio, keywords, decisions):
    """Minutes, ATWV and MTWV. `decisions` takes the lists of raw hits and the audio's seconds."""
    excerpts, lexemes, *lists = audio
    reference = Reference(excerpts, lexemes, keywords)
    said = [[hit for hit in hits if hit.query in reference.counts] for hits in lists]
    scores = score_detections(reference, Detections.at_threshold(decisions(said, reference.seconds)))["all"]
    return reference.seconds / 60, scores.atwv, scores.mtwv


def at_each_length(test, dev, keywords, decisions):
    """The figures of the parts are their means."""
    cases = {
        "parts": parts_of(test, PARTS),
        "test": [test],
        "tiled": [joined([test] * COPIES)],
        "among_dev": [joined([test, *[dev] * COPIES])],
    }
    return {
        name: tuple(map(fmean, zip(*(score(audio, keywords, decisions) for audio in several), strict=True)))
        for name, several in cases.items()
    }


def chances(detector, keywords, indexes, frames):
    queries = {keyword.id: keyword.text for keyword in keywords.keywords}
    return Detector.load(detector).find(Archive(indexes, frames), queries, load_pronouncer(detector / LEXICON))


def audio_length(work: Path, lang: str, out: Path) -> None:
    """Score a finished recipe's frozen keyword search on audio of several lengths."""
    home = work / "exp/kws" / lang
    said = Reference.load(home / "test/task").counts
    keywords = KeywordList([keyword for keyword in read_keywords(home / "test/task").keywords if keyword.id in said])
    write_kwlist(out / "kwlist.xml", keywords, ECF_FILE)
    graphs = ["open" if (home / "test/index/open").exists() else "closed", *UNITS]
    best, paper = [], []
    for name in ("test", "dev"):
        indexes, task = {graph: home / name / "index" / graph for graph in graphs}, home / name / "task"
        best.append(heard(task, [chances(home / "models/best", keywords, indexes.values(), home / name / "frames")]))
        for unit in UNITS:
            units = work / "data" / lang / f"units_{unit}"
            search(out / "kwlist.xml", indexes[unit], out / name / unit, lang=lang, units=units)
        paper.append(heard(task, [read_hits(out / name / unit) for unit in UNITS]))
    systems = {
        "best": at_each_length(*best, keywords, lambda lists, seconds: decide(lists[0], seconds)),
        "paper": at_each_length(*paper, keywords, HitFusion.load(home / "models/paper").fuse),
    }
    print("system\taudio\tminutes\tatwv\tmtwv")
    for system, rows in systems.items():
        for name, (minutes, atwv, mtwv) in rows.items():
            print(f"{system}\t{name}\t{minutes:.0f}\t{atwv:.3f}\t{mtwv:.3f}")


if __name__ == "__main__":
    run_command(audio_length)
