#!/usr/bin/env python3
from pathlib import Path

from utils.datadir import FeatureData
from utils.errors import UserError
from utils.files import write_lines
from utils.step import Output, step

FINDINGS = {
    "unaligned": "of the utterances do not fit their transcripts",
    "loud_silence": "of the loud frames are aligned to silence",
    "overlong": "of the speech lies in phones of over half a second",
}


@step()
def check(
    data: FeatureData,
    lattices: Path,
    out: Output,
    *,
    max_unaligned: float = 0.2,
    max_loud_silence: float = 0.25,
    max_overlong: float = 0.15,
) -> str:
    """Stop the run if any language's alignments are too poor to train on. Kaldi's programs succeed either way.

    max_unaligned: the share of utterances that may fail to align; they are listed in unaligned.txt
    max_loud_silence: the share of loud frames that may be aligned to silence
    max_overlong: the share of speech that may lie in phones of over half a second
    """
    from steps.gmm.alignment_health import health_by_language

    limits = {"unaligned": max_unaligned, "loud_silence": max_loud_silence, "overlong": max_overlong}
    health = health_by_language(data, lattices)
    write_lines(out / "unaligned.txt", sorted(utterance for each in health.values() for utterance in each.unaligned))
    lines, faults = [], []
    for lang, each in health.items():
        shares = each.shares()
        lines.append(f"  {lang}: " + ", ".join(f"{name.replace('_', ' ')} {shares[name]:.1%}" for name in shares))
        faults += [
            f"  {lang}: {share:.0%} {FINDINGS[name]} (--max-{name.replace('_', '-')} {limits[name]})"
            for name, share in shares.items()
            if share > limits[name]
        ]
    if faults:
        advice = f"Check that transcripts and lexicon belong to this audio. See {out}/unaligned.txt."
        raise UserError("\n".join(["the alignments are too poor to train on:", *faults, advice]))
    return "\n".join(lines)


if __name__ == "__main__":
    check.main()
