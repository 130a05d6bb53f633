"""An exported model: polyspot.json, and where each part lies. local/recipe/export.sh fills the folder."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from steps.decoding.search import Beams
from utils.errors import UserError
from utils.files import read_versioned, write_versioned

EXPORT_FORMAT = 1
MANIFEST = "polyspot.json"
MULTILINGUAL = "multi"
LidMethod = Literal["calibrated", "mbr"]


@dataclass(frozen=True)
class Model:
    """`networks` names each language's models in chain/: two are fused. `search` has its model and then its graphs.

    `files` gives every file's size, and `identity` is a digest of their contents and of the settings.
    `low_peak` is the peak of a quiet training utterance, where full scale is 1.
    """

    folder: Path
    langs: list[str]
    lid: LidMethod
    beams: Beams
    networks: dict[str, list[str]]
    search_beams: Beams
    search: dict[str, list[str]]
    low_peak: float
    files: dict[str, int]
    identity: str

    def save(self) -> None:
        content = {name: value for name, value in asdict(self).items() if name != "folder"}
        write_versioned(self.folder / MANIFEST, EXPORT_FORMAT, content)

    @classmethod
    def load(cls, folder: Path) -> Model:
        if not (folder / MANIFEST).is_file():
            hint = (
                f"name {folder / 'model'}" if (folder / "model" / MANIFEST).is_file() else "stage 13 writes WORK/model"
            )
            raise UserError(f"{folder} is not an exported model, since it has no {MANIFEST}: {hint}")
        content = read_versioned(folder / MANIFEST, EXPORT_FORMAT)
        content |= {name: Beams(**content[name]) for name in ("beams", "search_beams")}
        model = cls(folder.absolute(), **content)
        for name, size in model.files.items():
            if not (folder / name).is_file() or (folder / name).stat().st_size != size:
                raise UserError(f"{folder / name} is missing or has changed: copy or export the model again")
        return model

    def has(self, part: Path) -> bool:
        prefix = f"{part.relative_to(self.folder)}/"
        return any(name.startswith(prefix) for name in self.files)

    def chain(self, name: str = MULTILINGUAL) -> Path:
        return self.folder / "chain" / name

    def of(self, lang: str) -> Path:
        return self.folder / "langs" / lang

    def search_graph(self, lang: str, name: str) -> Path:
        return self.of(lang) / "search" / name / "graph"

    def languages(self, wanted: str) -> list[str]:
        """The one that the user has named, or else all."""
        if wanted and wanted not in self.langs:
            raise UserError(f"the model has no language {wanted}; --lang takes one of: {' '.join(self.langs)}")
        return [wanted] if wanted else self.langs
