#!/usr/bin/env python3
from pathlib import Path
from typing import Annotated

from steps.wer.error_counts import Aligned
from steps.wer.figures import align_texts, write_scores
from utils.datadir import read_table
from utils.stamps import Reads
from utils.step import Output, step
from utils.words import transcript_words


@step()
def score_pooled(
    data: Annotated[Path, Reads("text", "utt2lang")],
    hyp_text: Path,
    out: Output,
    *,
    system: str,
    set_name: str = "test",
) -> str:
    """Score a pooled set: each language by its own normaliser in OUT/<lang>, and all their words together in OUT."""
    text, languages, hypotheses = read_table(data / "text"), read_table(data / "utt2lang"), read_table(hyp_text)
    everything: list[Aligned] = []
    lines = []
    for lang in sorted(set(languages.values())):
        references = {u: " ".join(transcript_words(text[u], is_pooled=True)) for u in text if languages[u] == lang}
        rows = align_texts(references, hypotheses, lang)
        lines.append(write_scores(rows, out / lang, system, lang, set_name))
        everything += rows
    return "\n".join([*lines, write_scores(everything, out, system, "all", set_name)])


if __name__ == "__main__":
    score_pooled.main()
