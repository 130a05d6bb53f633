#!/usr/bin/env python3
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from steps.data.split import Split, Utterances
from steps.gmm.alignment.scripts import align, compile_graphs
from steps.gmm.model import frontend
from utils.datadir import TranscribedData, read_optional_table, read_table, repeatable_sample
from utils.errors import UserError
from utils.files import write_lines
from utils.jobs import Jobs, q
from utils.step import LOCAL, Cmd, Output, publish_now, scratch, step
lazy from steps.gmm.alignment.health import health_by_language

UTTERANCES_A_LANGUAGE = 100
FEWEST_WORDS, FEWEST_UTTERANCES = 3, 20
FINDINGS = {
    "unaligned": "of the utterances do not fit their transcripts",
    "loud_silence": "of the loud frames are aligned to silence",
    "overlong": "of the speech lies in phones of over half a second",
    "misfit": "of the transcripts fit their audio no better than their words backwards",
}


def misfit_shares(
    data: Path, lang: Path, monophones: Path, languages: Mapping[str, str], jobs: Jobs
) -> dict[str, float]:
    """The share of a sample that fits no better than backwards, for each language with enough sentences to tell.

    Any transcript can be aligned to any audio, and a large model then learns the mistake by heart, so monophones judge.
    """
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


@step()
def check(
    data: TranscribedData,
    lang: Path,
    monophones: Path,
    lattices: Path,
    out: Output,
    *,
    max_unaligned: float = 0.2,
    max_loud_silence: float = 0.25,
    max_overlong: float = 0.15,
    max_misfit: float = 0.25,
    cmd: Cmd = LOCAL,
) -> str:
    """Stop the run if any language's alignments are too poor to train on. Kaldi's programs succeed either way.

    max_unaligned: the share of utterances that may fail to align; they are listed in unaligned.txt
    max_loud_silence: the share of loud frames that may be aligned to silence
    max_overlong: the share of speech that may lie in phones of over half a second
    max_misfit: the share of transcripts that may fit no better than their words backwards
    """
    limits = {"unaligned": max_unaligned, "loud_silence": max_loud_silence, "overlong": max_overlong}
    limits["misfit"] = max_misfit
    languages = read_optional_table(data / "utt2lang") or dict.fromkeys(read_table(data / "utt2spk"), "all")
    health = health_by_language(data, lattices, languages)
    misfits = misfit_shares(data, lang, monophones, languages, Jobs(cmd, out))
    write_lines(out / "unaligned.txt", sorted(utterance for each in health.values() for utterance in each.unaligned))
    lines, faults = [], []
    for code, each in health.items():
        shares = each.shares() | ({"misfit": misfits[code]} if code in misfits else {})
        lines.append(f"  {code}: " + ", ".join(f"{name.replace('_', ' ')} {shares[name]:.1%}" for name in shares))
        faults += [
            f"  {code}: {share:.0%} {FINDINGS[name]} (--max-{name.replace('_', '-')} {limits[name]})"
            for name, share in shares.items()
            if share > limits[name]
        ]
    if faults:
        advice = f"Check that transcripts and lexicon belong to this audio. See {publish_now(out / 'unaligned.txt')}."
        raise UserError("\n".join(["the alignments are too poor to train on:", *faults, advice]))
    return "\n".join(lines)


if __name__ == "__main__":
    check.main()
