#!/usr/bin/env python3
from collections import Counter
from pathlib import Path
from typing import Literal

from local.lid.scores.mbr_features import LanguageDecodes, mean_confidence
from steps.decoding.hypotheses import write_hypotheses
from utils.datadir import WholeData, read_optional_table, write_table
from utils.errors import UserError
from utils.results import record
from utils.step import Output, step
from utils.tsv import write_rows
lazy from local.lid.scores.calibration import Calibration

LidMethod = Literal["calibrated", "mbr", "oracle"]


def language_scores(
    method: LidMethod, decodes: LanguageDecodes, truth: dict[str, str], model: Path | None
) -> list[list[float]]:
    utterances = sorted(decodes.speech_seconds)
    if method == "mbr":
        return [[mean_confidence(decodes.hypothesis(u, lang)) for lang in decodes.langs] for u in utterances]
    if method == "oracle":
        if not truth:
            raise UserError("the oracle needs the data's utt2lang")
        return [[float(lang == truth[u]) for lang in decodes.langs] for u in utterances]
    if model is None:
        raise UserError("--method calibrated needs --model, from local/lid/train.py")
    return [list(row) for row in Calibration.load(model).posteriors(decodes, utterances)]


def report_errors(
    truth: dict[str, str], found: dict[str, str], langs: list[str], out: Path, names: tuple[str, str]
) -> str:
    confusions = Counter((truth[utterance], found[utterance]) for utterance in found)
    rows = ([lang, *(str(confusions[lang, other]) for other in langs)] for lang in langs)
    write_rows(out / "confusion.tsv", ["true", *langs], rows)
    method, set_name = names
    for lang in [*langs, "all"]:
        wrong = [found[utterance] != its for utterance, its in truth.items() if lang in (its, "all")]
        record("lid", method, lang, set_name, "error", 100 * sum(wrong) / max(1, len(wrong)))
    return f"%LID {100 * sum(wrong) / len(wrong):.2f} [ {sum(wrong)} / {len(wrong)} ] {method} {set_name}"


@step()
def identify(
    data: WholeData,
    first_pass: Path,
    passes: list[Path],
    out: Output,
    *,
    langs: str,
    method: LidMethod = "calibrated",
    model: Path | None = None,
    set_name: str = "test",
    system: str | None = None,
) -> str:
    """Choose each utterance's language, and keep that system's words.

    OUT gets utt2lang, scores.tsv, text and ctm, and confusion.tsv if the data has an utt2lang of its own.

    first_pass: the output of first_pass.py
    passes: each language's system's words, from steps/best_words.py
    langs: the language of each pass, separated by spaces
    method: the scores are posteriors (calibrated), mean word confidences (mbr, as published), or the truth (oracle)
    model: the output of train.py
    system: the name in results.tsv, if not the method's
    """
    decodes, truth = LanguageDecodes.load(data, first_pass, passes, langs), read_optional_table(data / "utt2lang")
    scores = dict(zip(sorted(decodes.speech_seconds), language_scores(method, decodes, truth, model), strict=True))
    found = {utterance: decodes.langs[row.index(max(row))] for utterance, row in scores.items()}
    write_table(out / "utt2lang", found)
    rows = ([utterance, *(f"{score:.4f}" for score in row)] for utterance, row in scores.items())
    write_rows(out / "scores.tsv", ["utterance", *decodes.langs], rows)
    write_hypotheses(data, {utterance: decodes.hypothesis(utterance, lang) for utterance, lang in found.items()}, out)
    names = system or method, set_name
    return report_errors(truth, found, decodes.langs, out, names) if truth and method != "oracle" else ""


if __name__ == "__main__":
    identify.main()
