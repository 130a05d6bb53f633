"""An outside recogniser's candidates for the spoken queries."""

from collections.abc import Sequence
from pathlib import Path

from local.std.scoring.query_table import Query
from local.std.spoken.isolated_word import IsolatedWords
from utils.arrays import Floats, Ints
from utils.errors import UserError
from utils.files import numbered_lines
from utils.problems import Problems

MAX_CANDIDATES = 100


def read_nbest(path: Path, queries: Sequence[Query]) -> dict[str, list[str]]:
    """Lines of a clip's id and a candidate, a clip's best first. A recorded query also goes by its own id."""
    clips = {query.clip: query.clip for query in queries if query.clip}
    clips |= {query.id: query.clip for query in queries if query.source == "recorded"}
    problems, found = Problems(), dict[str, list[str]]()
    for number, line in numbered_lines(path):
        key, *words = line.split()
        if key not in clips:
            problems.note("ids that are no spoken query of this set, not used", f"{path}:{number}", key)
        elif len(listed := found.setdefault(clips[key], [])) < MAX_CANDIDATES:
            listed.append(" ".join(words))
        else:
            raise UserError(f"{path}:{number}: {key} has more than {MAX_CANDIDATES} candidates")
    if clips and not found:
        raise UserError(f"{path} has no line that starts with the id of a spoken query, such as {min(clips)}")
    for clip in sorted(set(clips.values()) - found.keys()):
        problems.note("spoken queries with no candidate, which find nothing", path, clip)
    problems.report(path)
    return found


def first_and_selected(
    candidates: Sequence[tuple[int, ...]], outputs: Floats, pdfs: Ints
) -> dict[str, tuple[int, ...]]:
    """The selected candidate is the one whose phones fit the query's own audio best."""
    candidates = candidates or [()]
    return {
        "first": candidates[0],
        "selected": candidates[int(IsolatedWords.of(candidates).fit(outputs, pdfs).argmax())],
    }
