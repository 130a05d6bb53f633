"""Aligns hypotheses to references with NIST's sclite."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from utils.errors import UserError
from utils.files import write_lines
from utils.jobs import output_of, q

MAX_TOKENS = 10_000  # sclite's time and memory grow with the square of an utterance's length


def edit_operations(references: Sequence[Sequence[str]], hypotheses: Sequence[Sequence[str]]) -> list[str]:
    """For each pair, a letter for each aligned position: Correct, Substitution, Deletion or Insertion."""
    if (longest := max(map(len, [*references, *hypotheses]), default=0)) > MAX_TOKENS:
        raise UserError(f"an utterance of {longest:,} tokens is past the limit of {MAX_TOKENS:,}: score it in segments")
    # sclite sees only numbers, since it reads brackets and slashes as markup and folds case bytewise.
    numbers: dict[str, int] = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, lines in (("ref", references), ("hyp", hypotheses)):
            coded = (" ".join(str(numbers.setdefault(token, len(numbers))) for token in line) for line in lines)
            write_lines(Path(folder, name), (f"{line} (s-{index})" for index, line in enumerate(coded)))
        report = output_of(f"cd {q(folder)}; sclite -r ref trn -h hyp trn -i rm -f 0 -o sgml stdout")
    paths = dict(re.findall(r'<PATH id="\(s-(\d+)\)"[^>]*>(.*?)</PATH>', report, re.DOTALL))
    return ["".join(re.findall("[CSDI]", paths[str(index)])) for index in range(len(references))]
