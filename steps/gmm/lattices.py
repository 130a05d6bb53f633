#!/usr/bin/env python3
import shutil
from collections import Counter
from pathlib import Path

from steps.acoustics.settings import require_same_features
from steps.data.split import Split, Utterances, write_job_count
from steps.gmm.alignment.scripts import ACOUSTIC_SCALE, TRANSITION_SCALES, align, compile_graphs, favouring_silence
from steps.gmm.model import frontend
from steps.lang.formats.symbols import require_same_phones
from utils.datadir import TranscribedData, read_table, repeatable_shuffle, write_table
from utils.files import require_space
from utils.jobs import Jobs, q
from utils.step import LOCAL, Cmd, JobCount, Output, scratch, step

ADAPTATION_FRAMES = 6000  # a minute of each speaker fixes a transform well enough
LATTICE_BEAM = 10
SCRATCH_BYTES_A_FRAME = 450  # 40 floats, before and after adaptation, and the Gaussians' posteriors
# A transcript's graph is narrow, so a beam that seldom loses the path still holds few states.
BEAMS = "--beam=50 --min-active=20 --max-active=1000 --prune-interval=1000"
SEARCH = f"{BEAMS} --allow-partial=false --word-determinize=false"


def choose_adaptation_text(utterances: Utterances, split: Split) -> None:
    for path in split.files("text.int"):
        text = read_table(path)
        used: Counter[str] = Counter()
        chosen = {}
        for utterance in repeatable_shuffle(sorted(text)):
            if used[speaker := utterances.speakers[utterance]] < ADAPTATION_FRAMES:
                used[speaker] += utterances.frames[utterance]
                chosen[utterance] = text[utterance]
        write_table(path.with_name("adaptation.int"), chosen)


@step(version=2)
def lattices(
    data: TranscribedData,
    lang: Path,
    model: Path,
    out: Output,
    *,
    lattice_beam: float | None = None,
    nj: JobCount = None,
    cmd: Cmd = LOCAL,
) -> None:
    """Align every utterance: lattices of its pronunciations and silences (lat.N.gz), and the best path (ali.N.gz).

    lattice_beam: how much worse than the best a path may be (default: 10); 1 is enough for word times, and quicker
    """
    require_same_features(data, model)
    require_same_phones(lang, model)
    utterances = Utterances.load(data, lang)
    require_space(out, SCRATCH_BYTES_A_FRAME * sum(utterances.frames.values()), "the features for the alignment")
    split = Split.write(utterances, out / "split", nj)
    frontend.copy_model(model, out)
    mdl, tree, stored = q(out / "final.mdl"), q(out / "tree"), f"{q(scratch())}/feats.$JOB"
    script = f"{frontend.unadapted_features(data, out, split)} >{stored}\n"
    if frontend.is_adaptive(out):
        choose_adaptation_text(utterances, split)
        first = frontend.unadapted_model(out)
        script += f"""
            {compile_graphs(lang, tree, first, split, text="adaptation.int")} | {align(lang, first, "-", stored)} |
              {frontend.estimate_transforms(out, split, stored)}
            {frontend.adapt(split)} <{stored} >{stored}.adapted
            mv {stored}.adapted {stored}
        """
    script += f"""
        {compile_graphs(lang, tree, mdl, split, TRANSITION_SCALES)} |
          gmm-latgen-faster --acoustic-scale={ACOUSTIC_SCALE} {SEARCH} --lattice-beam={lattice_beam or LATTICE_BEAM} \\
            {favouring_silence(lang, mdl)} ark:- ark,s,cs:{stored} ark:- |
          gzip -1 >{q(out)}/lat.$JOB.gz
        rm {stored}
        gunzip -c {q(out)}/lat.$JOB.gz | lattice-best-path --acoustic-scale={ACOUSTIC_SCALE} ark:- ark:/dev/null ark:- |
          gzip -1 >{q(out)}/ali.$JOB.gz
    """
    Jobs(cmd, out).run("lattices", script, split.nj)
    write_job_count(out, split.nj)
    shutil.copyfile(lang / "words.txt", out / "words.txt")
    shutil.copyfile(lang / "phones/align_lexicon.int", out / "align_lexicon.int")


if __name__ == "__main__":
    lattices.main()
