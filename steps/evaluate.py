#!/usr/bin/env python3
from pathlib import Path

from steps.best_words import best_words
from steps.score import score
from steps.tune import tune
from utils.datadir import TranscribedData
from utils.errors import UserError
from utils.step import LOCAL, Cmd, LanguageCode, Output, step


@step()
def evaluate(
    dev_data: TranscribedData,
    dev_lattices: Path,
    out: Output,
    *,
    lang: LanguageCode,
    system: str,
    test_data: TranscribedData | None = None,
    test_lattices: Path | None = None,
    cmd: Cmd = LOCAL,
) -> str:
    """Tune the weights on dev, then transcribe and score dev and test with them.

    This runs tune.py into OUT/weights, and for each set best_words.py into OUT/<set>_words and score.py into OUT/<set>.

    system: the name in results.tsv
    """
    if (test_data is None) != (test_lattices is None):
        raise UserError("--test-data and --test-lattices go together")
    tune(dev_data, dev_lattices, out / "weights", cmd=cmd)
    lines = []
    for name, data, lattices in (("dev", dev_data, dev_lattices), ("test", test_data, test_lattices)):
        if data and lattices:
            best_words(data, lattices, out / "weights", out / f"{name}_words", cmd=cmd)
            score(data / "text", out / f"{name}_words/text", out / name, lang=lang, system=system, set_name=name)
            lines.append(f"{(out / name / 'wer').read_text().strip()} {system} {lang} {name}")
    return "\n".join(lines)


if __name__ == "__main__":
    evaluate.main()
