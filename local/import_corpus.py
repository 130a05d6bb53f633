#!/usr/bin/env python3
"""Turns a corpus into a Kaldi data directory."""

from typing import Literal

from local.corpora.naming import with_ids
from local.corpora.sources import Source, read_source
from local.corpora.writing import write_data_directory
from utils.errors import UserError
from utils.language import load_language
from utils.problems import Problems
from utils.progress import format_duration
from utils.step import LanguageCode, Output, step
lazy from local.corpora.checks import check_corpus


@step(version=2)
def import_corpus(
    source: Source,
    data_dir: Output,
    *,
    lang: LanguageCode,
    role: Literal["train", "test"] = "test",
    max_loss: float = 20,
) -> str:
    """Check a corpus, normalise its text, and write it as a Kaldi data directory.

    Everything that is wrong with it is listed in DATA_DIR/problems.txt.

    source: a TSV or CSV table with the columns audio and text, and optionally id, speaker, document, start, end and
        channel; a Kaldi data directory; or a folder of audio files with .txt files beside them
    data_dir: where wav.scp, text, utt2spk, utt2dur and the rest go
    lang: the language's code
    role: train drops the utterances that can't be trained on; test keeps them, to be scored as empty output
    max_loss: the percentage of a training set's utterances that may be dropped
    """
    language, problems = load_language(lang), Problems()
    given = with_ids(list(read_source(source, problems)), problems)
    if not given and not problems.refusals:
        raise UserError(f"{source} holds no utterances")
    kept = check_corpus(given, language, role == "train", problems)
    dropped, seconds = len(given) - len(kept), sum(utterance.seconds for utterance in kept)
    has_text = any(utterance.text is not None for utterance in given)
    if role == "train" and given and not has_text:
        problems.refuse("a training set needs transcripts", source, "there are none")
    elif 100 * dropped > max_loss * len(given):
        problems.refuse(
            f"a loss of more than {max_loss:g} % (--max-loss)", source, f"{dropped} of {len(given)} dropped"
        )
    elif given and not seconds:
        problems.refuse("no audio can be read", source)
    problems.report(source, data_dir / "problems.txt")
    write_data_directory(kept, data_dir)
    words = sum(len((utterance.text or "").split()) for utterance in kept)
    return (
        f"{data_dir}: {len(kept):,} utterances, {format_duration(seconds)}, "
        f"{len({utterance.speaker for utterance in kept}):,} speakers, "
        + (f"{words:,} words" if has_text else "no transcripts")
        + (f"; {dropped:,} dropped" if dropped else "")
    )


if __name__ == "__main__":
    import_corpus.main()
