"""One report of all that is wrong with an input, so that the user need not mend it a line at a time."""

from pathlib import Path

from utils.errors import UserError
from utils.files import write_lines
from utils.step import publish_now, say

EXAMPLES = 5


class Problems:
    """Collects problems by kind. A refusal stops the step, once the whole input has been seen; a note doesn't."""

    def __init__(self) -> None:
        self.refusals: dict[str, list[str]] = {}
        self.notes: dict[str, list[str]] = {}

    def refuse(self, kind: str, where: object, detail: str = "") -> None:
        self.refusals.setdefault(kind, []).append(f"{where}: {detail}" if detail else str(where))

    def note(self, kind: str, where: object, detail: str = "") -> None:
        self.notes.setdefault(kind, []).append(f"{where}: {detail}" if detail else str(where))

    def report(self, source: Path, path: Path | None = None) -> None:
        """Write every problem to `path`, show the first few of each kind, and stop if any is a refusal."""
        kinds = {f"must be mended: {kind}": cases for kind, cases in self.refusals.items()} | self.notes
        shown = "\n  ".join(_lines(kinds, EXAMPLES))
        if path and kinds:
            write_lines(path, _lines(kinds, None))
            shown += f"\n  the whole list: {publish_now(path) if self.refusals else path}"
        elif path:
            path.unlink(missing_ok=True)
        if self.refusals:
            raise UserError(f"{source} cannot be used as it is\n  {shown}")
        if shown:
            say(shown)


def _lines(kinds: dict[str, list[str]], limit: int | None) -> list[str]:
    lines = []
    for kind, cases in kinds.items():
        lines += [f"{kind} ({len(cases):,})", *(f"  {case[:500]}" for case in cases[:limit])]
    # A file name need not be UTF-8.
    return [line.encode(errors="backslashreplace").decode() for line in lines]
