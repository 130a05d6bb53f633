#!/usr/bin/env python3
import shutil
from pathlib import Path
from typing import Annotated

from local.search.inputs import IndexFolder
from utils.offload import as_job
from utils.stamps import STAMPS, Reads
from utils.step import Output, step
lazy from local.kws.classifier.candidates import Archive
lazy from local.kws.classifier.detector import LEXICON
lazy from local.kws.classifier.fit import train_detector
lazy from local.search.nist.formats import ECF_FILE, RTTM_FILE, read_ecf, read_rttm
lazy from steps.lexicon.phone_set import PhoneSet
lazy from steps.lexicon.pronouncer import load_pronouncer


@step(version=3)
@as_job(mem="8G")
def train(
    dev: Annotated[Path, Reads("ecf.xml", "rttm")],
    lexicon: Path,
    indexes: list[IndexFolder],
    out: Output,
    *,
    frames: IndexFolder | None = None,
) -> None:
    """Train a detector on a development set: the decodes' phone confusions, and how to weigh a candidate's evidence.

    dev: a folder with ecf.xml and rttm
    lexicon: a word inventory, which pronounces the keywords
    indexes: that set's indexes, one for each decode
    frames: that set's network outputs, from local/kws/frames.py
    """
    archive = Archive(indexes, frames)
    shutil.copytree(
        lexicon, out / LEXICON, ignore=shutil.ignore_patterns(STAMPS, "log", "lexicon.txt"), dirs_exist_ok=True
    )
    pronouncer = load_pronouncer(out / LEXICON)
    # A keyword's phone that the model lacks becomes the nearest that it has.
    pronouncer.phone_set = PhoneSet([phone for phone, number in archive.phones.items() if number])
    pronouncer.save()
    train_detector(archive, read_ecf(dev / ECF_FILE), read_rttm(dev / RTTM_FILE), pronouncer).save(out)


if __name__ == "__main__":
    train.main()
