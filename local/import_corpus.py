#!/usr/bin/env python3
"""Turns a corpus into a Kaldi data directory."""

from typing import Literal

from local.corpora.importing.naming import with_ids, with_speakers
from local.corpora.importing.writing import write_data_directory
from local.corpora.sources.columns import set_named
from local.corpora.sources.kinds import Source, of_set, read_source
from local.corpora.sources.table import check_times
from utils.problems import Problems
from utils.progress import format_duration
from utils.step import LanguageCode, Output, final_path, say, step
lazy from local.corpora.importing.channels import choose_channels
lazy from local.corpora.importing.checks import check_corpus
lazy from utils.text.alphabet import language_of_text

HOW_TO_GIVE_SPEAKERS = (
    "Each utterance counts as its own speaker, so nothing adapts to a voice. Give speakers in a column named speaker, "
    "in utt2spk, as a subfolder for each, or from the files' names, as with --speaker-pattern '{speaker}_*'."
)


@step(version=2)
def import_corpus(
    source: Source,
    data_dir: Output,
    *,
    lang: LanguageCode,
    role: Literal["train", "test"] = "test",
    max_loss: float = 20,
    tier: str | None = None,
    channel: str | None = None,
    speaker_pattern: str | None = None,
    split: str | None = None,
) -> str:
    """Check a corpus, normalise its text, and write it as a Kaldi data directory.

    Everything that is wrong with it is listed in DATA_DIR/problems.txt.

    source: a TSV or CSV table with the columns audio and text, and optionally id, speaker, document, start, end and
        channel; a NeMo, Lhotse or Hugging Face manifest; a Kaldi data directory; an ELAN, Praat or subtitle file;
        or a folder of recordings with such files, or with .txt or .lab files
    data_dir: where wav.scp, text, utt2spk, utt2dur and the rest go
    lang: the language's code
    role: train drops the utterances that can't be trained on; test keeps them, to be scored as empty output
    max_loss: the percentage of a training set's utterances that may be dropped
    tier: the ELAN or Praat tiers that hold the transcript: names or patterns, with commas between (tx@*)
    channel: the channel of the audio to use, where the corpus names none: its number, each or mix
    speaker_pattern: where a recording's name or path holds its speaker, as in {speaker}_* or {speaker}/*/*
    split: which of the source's sets to take, such as train,dev or all; by default train with --role train, and
        else the one that DATA_DIR is named after
    """
    problems = Problems()
    default_set = "train" if role == "train" else set_named(final_path(data_dir).name)
    given = of_set(list(read_source(source, problems, tier, lang)), split, default_set, source, problems)
    if speaker_pattern:
        given = with_speakers(given, speaker_pattern, problems)
    given = with_ids(choose_channels(given, channel, problems), problems)
    if not given and not problems.refusals:
        problems.refuse("it holds no utterances", source)
    language = language_of_text(lang, (utterance.text or "" for utterance in given), tell=say)
    kept = check_corpus(given, language, role == "train", problems)
    check_times(given, kept, problems)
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
    speakers = len({utterance.speaker for utterance in kept})
    are_unknown = speakers == len(kept) > 1 and all(each.speaker in (each.id, each.recording) for each in kept)
    return (
        f"{data_dir}: {len(kept):,} utterances, {format_duration(seconds)}, "
        + ("speakers unknown, " if are_unknown else f"{speakers:,} speaker{'s' * (speakers != 1)}, ")
        + (f"{words:,} words" if has_text else "no transcripts")
        + (f"; {dropped:,} dropped" if dropped else "")
        + (f"\n  {HOW_TO_GIVE_SPEAKERS}" if are_unknown else "")
    )


if __name__ == "__main__":
    import_corpus.main()
