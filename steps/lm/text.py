#!/usr/bin/env python3
"""Transcripts, outside text or a word list become a source folder."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from steps.lm.sources.folder import summarise, without_duplicates, write_sentences, write_word_list
from utils.datadir import read_table
from utils.errors import UserError
from utils.files import numbered_lines
from utils.offload import as_job
from utils.progress import Progress
from utils.step import LanguageCode, Output, step
lazy from steps.lm.sources.cleaning import clean_counts, clean_sentences, clean_transcripts
lazy from steps.lm.sources.wikipedia import dump_paragraphs
lazy from steps.lm.sources.word_list import read_word_list
lazy from utils.text.alphabet import language_of_text


@step()
@as_job(mem="4G")
def prepare_text(
    files: list[Path],
    out: Output,
    *,
    lang: LanguageCode,
    format: Literal["transcripts", "text", "wikipedia", "counts"] = "transcripts",
    keep_duplicates: bool = False,
) -> str:
    """Clean and normalise one source of an LM's text.

    files: the source's files, all in one format
    out: the source folder
    lang: the language, whose normaliser and script apply
    format: a Kaldi `text` file; plain text; a MediaWiki XML dump, perhaps compressed; or `word count` lines
    keep_duplicates: count a sentence each time that it occurs
    """
    language = language_of_text(lang, (line for path in files for line in _text_of(path, format)))
    left_out: Counter[str] = Counter()
    sentences: Iterator[str]
    if format == "counts":
        entries = (entry for path in files for entry in read_word_list(path))
        source = write_word_list(out, clean_counts(entries, language, left_out))
    else:
        if format == "transcripts":
            sentences = (sentence for path in files for sentence in clean_transcripts(path, language, left_out))
        else:
            read = dump_paragraphs if format == "wikipedia" else _lines
            sentences = clean_sentences((line for path in files for line in read(path)), language, left_out)
        kept = sentences if keep_duplicates else without_duplicates(sentences, left_out)
        source = write_sentences(out, "transcripts" if format == "transcripts" else "text", kept)
    if not source.word_count:
        names = ", ".join(map(str, files))
        raise UserError(f"{names}: no words of language {lang} in format {format}; check --lang and --format")
    return summarise(source, left_out)


def _text_of(path: Path, format: str) -> Iterable[str]:
    if format == "counts":
        return (word for word, _ in read_word_list(path))
    if format == "transcripts":
        return read_table(path).values()
    return dump_paragraphs(path) if format == "wikipedia" else (line for _, line in numbered_lines(path))


def _lines(path: Path) -> Iterator[str]:
    progress = Progress(f"reading {path.name}", path.stat().st_size)
    done = 0
    for _, line in numbered_lines(path):
        done += len(line.encode())
        progress.update(done)
        yield line


if __name__ == "__main__":
    prepare_text.main()
