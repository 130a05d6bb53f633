"""An exported model: polyspot.json, which describes its system, and the files that the description names."""

from dataclasses import dataclass
from pathlib import Path

from local.model.stored.upgrade import from_format_1
from local.model.system import System
from utils.description import as_json, from_json
from utils.drafts import finish_swaps
from utils.errors import UserError
from utils.files import read_versioned, write_versioned

EXPORT_FORMAT = 2
MANIFEST = "polyspot.json"


@dataclass(frozen=True)
class ModelFolder:
    """`files` gives every file's size, and `identity` is a digest of their contents and of the description."""

    folder: Path
    system: System
    files: dict[str, int]
    identity: str

    def save(self) -> None:
        """The system's paths start in the folder."""
        content = {"system": as_json(self.system), "files": self.files, "identity": self.identity}
        write_versioned(self.folder / MANIFEST, EXPORT_FORMAT, content)

    @classmethod
    def load(cls, folder: Path) -> ModelFolder:
        finish_swaps(folder)
        if not (path := folder / MANIFEST).is_file():
            is_work = (folder / "model" / MANIFEST).is_file()
            hint = f"name {folder / 'model'}" if is_work else "stage 13 writes WORK/model"
            raise UserError(f"{folder} is not an exported model, since it has no {MANIFEST}: {hint}")
        content = read_versioned(path, EXPORT_FORMAT, oldest=1)
        try:
            for name, size in content["files"].items():
                if ".." in Path(name).parts or Path(name).is_absolute():
                    raise TypeError(f"{name} lies outside its folder")
                if not (folder / name).is_file() or (folder / name).stat().st_size != size:
                    raise UserError(f"{folder / name} is missing or has changed: copy or export the model again")
            described = content.get("system") or as_json(from_format_1(content, folder))
            system = from_json(System, described, folder.absolute())
            return cls(folder.absolute(), system, content["files"], content["identity"])
        except (TypeError, KeyError) as error:
            raise UserError(f"{path} is damaged: {error}") from None
