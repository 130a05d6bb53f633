#!/usr/bin/env python3
from pathlib import Path

from steps.gmm.transcript_fit import misfit_shares
from utils.datadir import TranscribedData, read_optional_table, read_table
from utils.errors import UserError
from utils.files import write_lines
from utils.jobs import Jobs
from utils.step import LOCAL, Cmd, Output, publish_now, step
lazy from steps.gmm.alignment.health import health_by_language

FINDINGS = {
    "unaligned": "of the utterances do not fit their transcripts",
    "loud_silence": "of the loud frames are aligned to silence",
    "overlong": "of the speech lies in phones of over half a second",
    "misfit": "of the transcripts fit their audio no better than their words backwards",
}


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
