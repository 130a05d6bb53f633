#!/usr/bin/env python3
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

lazy import numpy as np

from local.std.units.training_audio import plainest_copies
from steps.data.split import Split, Utterances, read_job_count
from steps.gmm.model import frontend
from steps.gmm.model.viterbi_training import Estimation, hours_of, training_sample
from steps.lang.formats.symbols import read_symbols, write_symbols
from steps.lang.lang import lang as make_lang
from steps.lm.sources.folder import write_sentences
from steps.lm.train import train_lm
from utils.datadir import WholeData, read_table, write_table
from utils.files import write_lines
from utils.jobs import Jobs, only_listed, q
from utils.step import LOCAL, Cmd, JobCount, Output, scratch, step
from utils.words import CONTINUES
lazy from local.search.index.transitions import speech_phones
lazy from local.std.units import demiphones_and_sps as subphones
lazy from local.std.units.transcripts import read_timed_phones, timed_phones

SAMPLE_HOURS = 1.8
ITERATIONS, REALIGN_AT = 12, {7}
# Five of these units span two and a half phones, and the outer ones name a neighbour each.
LM_ORDER = 5
# An SPS transition lies across the boundary between two phones, so the first alignment moves by this many frames.
LEAD_FRAMES = {"demiphone": 0, "sps": 2}


def token(unit: int) -> str:
    """The mark keeps the lexicon from allowing silence after every unit. A pause is a unit like any other."""
    return f"u{unit}{CONTINUES}"


def write_inventory(folder: Path, names: Sequence[str], states: int) -> None:
    write_lines(folder / "lexicon.txt", (f"{token(unit)} {name}" for unit, name in enumerate(names)))
    write_symbols(folder / "phones.txt", names)
    rows = [f"<State> {s} <PdfClass> {s} <Transition> {s} 0.6 <Transition> {s + 1} 0.4 </State>" for s in range(states)]
    members = f"<ForPhones> {' '.join(str(unit + 1) for unit in range(len(names)))} </ForPhones>"
    entry = ["<TopologyEntry>", members, *rows, f"<State> {states} </State>", "</TopologyEntry>"]
    write_lines(folder / "topo", ["<Topology>", *entry, "</Topology>"])


@step()
def train_subphones(
    data: WholeData,
    alignments: Path,
    out: Output,
    *,
    lang: str,
    kind: Literal["demiphone", "sps"],
    graph_ngrams: int = 20_000,
    nj: JobCount = None,
    cmd: Cmd = LOCAL,
) -> str:
    """Train a context-free GMM system of demiphones or SPS, and OUT/lang with an n-gram LM over those units.

    data: the pooled training set
    alignments: its phone alignments, from steps/gmm/lattices.py, which are rewritten in the new units
    lang: the language to train on
    graph_ngrams: the most n-grams, beyond unigrams, in the LM
    """
    jobs, tmp, parts = Jobs(cmd, out), scratch(), read_job_count(alignments)
    write_lines(tmp / "copies", plainest_copies(data, lang))
    jobs.run(
        "phones",
        f"""gunzip -c {q(alignments)}/ali.$JOB.gz | {timed_phones(alignments)} |
          {only_listed(q(tmp / "copies"))} >{q(tmp)}/phones.$JOB""",
        parts,
    )
    phones = ["SIL", *speech_phones(alignments)]
    # Silence and noise are the first two of a model's phones, and both become the pause.
    aligned = {
        utterance: (np.maximum(ids - 2, 0), lengths)
        for job in range(1, parts + 1)
        for utterance, (ids, lengths) in read_timed_phones((tmp / f"phones.{job}").read_text()).items()
    }
    sample = training_sample(Utterances.load(data).only(aligned), SAMPLE_HOURS)
    scheme = subphones.make_scheme(kind, phones, (aligned[utterance][0] for utterance in sample.frames))
    np.save(out / subphones.SCHEME_FILE, scheme.units)
    write_lines(out / subphones.BASE_PHONES_FILE, ["<eps>", *phones[1:]])
    write_inventory(out / "units", scheme.names, subphones.STATES_PER_UNIT)

    def text_of(utterance: str) -> list[str]:
        return list(map(token, subphones.rewrite(scheme, *aligned[utterance])[0].tolist()))

    write_sentences(tmp / "text", "transcripts", (" ".join(text_of(utterance)) for utterance in aligned))
    train_lm([tmp / "text"], out / "lm", order=LM_ORDER, graph_ngrams=graph_ngrams)
    make_lang(out / "units", out / "units", out / "lang", lm=out / "lm", cmd=cmd)
    numbers = read_symbols(out / "lang/words.txt")
    sample.text = {u: " ".join(str(numbers[unit]) for unit in text_of(u)) for u in sample.frames}

    def transition_ids(utterance: str) -> str:
        """In a context-free model, state s has the transition-ids 2s + 1, which stays, and 2s + 2, which leaves."""
        states = subphones.rewrite(scheme, *aligned[utterance])[1]
        states = np.pad(states, (0, LEAD_FRAMES[kind]), "edge")[LEAD_FRAMES[kind] :]
        return " ".join(map(str, (2 * states + 1 + (np.diff(states, append=-1) != 0)).tolist()))

    frontend.start_model(data, out / "lang", out)
    shutil.copyfile(alignments / "final.mat", out / "final.mat")
    split = Split.write(sample, tmp, nj)
    for listed in split.files("text.int"):
        write_table(listed.with_name("ali"), {utterance: transition_ids(utterance) for utterance in read_table(listed)})
    estimation, feats = Estimation(jobs, split, out / "lang", out), q(split.files("feats")[0])
    jobs.run("features", f"{frontend.unadapted_features(data, out, split)} >{split / 'feats'}", split.nj)
    jobs.run(
        "init",
        f"""gmm-init-mono --train-feats=ark:{feats} {q(out)}/units/topo "$(feat-to-dim ark:{feats} -)" \\
          {estimation.mdl} {q(out)}/tree""",
    )
    jobs.run("graphs", estimation.compile_graphs(), split.nj)
    states, hours = subphones.STATES_PER_UNIT * len(scheme.names), hours_of(sample)
    fit = estimation.run(ITERATIONS, (states, max(states, round(4000 * hours**0.75))), REALIGN_AT)
    return f"  {len(scheme.names)} {kind} units on {hours:.2f} h: {fit}"


if __name__ == "__main__":
    train_subphones.main()
