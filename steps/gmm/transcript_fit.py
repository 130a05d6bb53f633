"""Whether transcripts belong to their audio: they should fit it better than the same words backwards do.

Any transcript can be aligned to any audio, and a large model then learns the mistake by heart, so monophones judge.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from steps.data.split import Split, Utterances
from steps.gmm.alignment.scripts import align, compile_graphs
from steps.gmm.model import frontend
from utils.datadir import read_table, repeatable_sample
from utils.jobs import Jobs, q
from utils.step import scratch

UTTERANCES_A_LANGUAGE = 100
FEWEST_WORDS, FEWEST_UTTERANCES = 3, 20


def misfit_shares(
    data: Path, lang: Path, monophones: Path, languages: Mapping[str, str], jobs: Jobs
) -> dict[str, float]:
    """The share of a sample that fits no better than backwards, for each language with enough sentences to tell."""
    everything = Utterances.load(data, lang)
    samples = {}
    for code in set(languages.values()):
        members = sorted(u for u in everything.frames if languages[u] == code)
        members = [u for u in members if len(set(everything.text[u].split())) >= FEWEST_WORDS]
        if len(members) >= FEWEST_UTTERANCES:
            samples[code] = repeatable_sample(members, UTTERANCES_A_LANGUAGE)
    if not samples:
        return {}
    forwards = everything.only(u for sample in samples.values() for u in sample)
    backwards = replace(forwards, text={u: " ".join(forwards.text[u].split()[::-1]) for u in forwards.frames})
    scores, mdl = [], q(monophones / "final.mdl")
    for name, utterances in (("forwards", forwards), ("backwards", backwards)):
        split = Split.write(utterances, scratch() / name, 1)
        jobs.run(
            name,
            f"""{frontend.unadapted_features(data, monophones, split)} >{split / "feats"}
            {compile_graphs(lang, q(monophones / "tree"), mdl, split)} |
              {align(lang, mdl, "-", split / "feats")} ark,t:{split / "scores"} >/dev/null""",
        )
        scores.append({u: float(score) for u, score in read_table(split.files("scores")[0]).items()})
    misfits = {u for u in forwards.frames if scores[0].get(u, -1e30) <= scores[1].get(u, -1e30)}
    return {code: len(misfits.intersection(sample)) / len(sample) for code, sample in samples.items()}
