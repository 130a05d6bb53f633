"""Writes a model in ARPA format."""

import gzip
from pathlib import Path

import numpy as np

from steps.lm.ngram.model import NgramModel
from utils.files import replacing
from utils.progress import Progress

LINES_PER_BLOCK = 100_000
# How ARPA spells the probability of <s>, which is never predicted.
NEVER = 1e-99


def write_arpa(path: Path, model: NgramModel) -> None:
    words = np.array([word.encode() for word in model.words], dtype=object)
    sizes = [len(level.keys) for level in model.levels]
    progress = Progress(f"writing {path.name}", sum(sizes))
    with replacing(path) as temporary, temporary.open("wb") as file, gzip.GzipFile("", "wb", 1, file, 0) as stream:
        stream.write(b"\\data\\\n" + b"".join(b"ngram %d=%d\n" % entry for entry in enumerate(sizes, 1)))
        for depth, level in enumerate(model.levels):
            stream.write(b"\n\\%d-grams:\n" % (depth + 1))
            has_backoff = depth + 1 < len(sizes)
            line = b"%.5f\t" + b" ".join([b"%s"] * (depth + 1)) + (b"\t%.5f\n" if has_backoff else b"\n")
            for start in range(0, sizes[depth], LINES_PER_BLOCK):
                index = np.arange(start, min(start + LINES_PER_BLOCK, sizes[depth]))
                columns = [np.log10(level.prob[index].clip(min=NEVER))]
                columns += [words[column] for column in model.rows(depth, index)]
                columns += [np.log10(level.backoff[index])] if has_backoff else []
                stream.write(line * len(index) % tuple(np.column_stack(columns).ravel().tolist()))
                progress.update(sum(sizes[:depth]) + start)
        stream.write(b"\n\\end\\\n")
