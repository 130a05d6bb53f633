#!/usr/bin/env python3
import dataclasses
import hashlib
import shutil
from collections.abc import Sequence
from fnmatch import fnmatch
from itertools import count
from pathlib import Path
from typing import Any

from local.model.stored.folder import ModelFolder
from local.model.system import SEARCH_FILE, SEARCH_FORMAT, CalibratedLid, FrontEnd, LanguageSystem, Search, System
from steps.decoding.recogniser import Tuned, read_recogniser
from steps.lm.neural.description import OWN_NGRAM, Description
from utils.description import read_description
from utils.errors import UserError
from utils.stamps import files_under
from utils.step import Output, step
from utils.words import pair_with_languages
lazy from steps.acoustics.training_sound import TrainingSound
lazy from steps.decoding.beam_search import load_kernels

# These speak of the training, and name the user's utterances.
LEFT_OUT = {"log", "dropped_utterances", "problems.txt"}
# Of some folders the model needs only a few files. The names are those of the description's fields.
NEEDED = {
    "graph_lm": ["G.fst", "words.txt"],
    "lm": ["vocab.txt"],
    "units": ["*.json", "*.txt"],
    "confusable": ["confusable.json"],
    OWN_NGRAM: ["lm.json", "ngrams.safetensors", "vocab.txt"],
}
WITH_FOLDERS = ("langs", "search", "lid")


class Layout:
    """Gives every folder that a description names one place in the model, after the field that first names it."""

    def __init__(self) -> None:
        self.places: dict[tuple[Path, str], Path] = {}
        self.sources: dict[str, Path] = {}

    def move(self, node: Any, home: Path = Path(), field: str = "") -> Any:
        """The same description, with its paths in the model."""
        home = home / field if field in WITH_FOLDERS else home
        if isinstance(node, Path):
            return self._place(node, home, field)
        if isinstance(node, dict):
            return {name: self.move(member, home / name) for name, member in node.items()}
        if isinstance(node, tuple):
            return tuple(self.move(member, home) for member in node)
        if dataclasses.is_dataclass(node) and not isinstance(node, type):
            return dataclasses.replace(node, **{name: self.move(each, home, name) for name, each in vars(node).items()})
        return node

    def _place(self, folder: Path, home: Path, field: str) -> Path:
        if (folder, field) not in self.places:
            wanted = Path("chain", folder.name.removeprefix("pretrained_")) if field == "network" else home / field
            options = (Path(f"{wanted}_{number}") if number > 1 else wanted for number in count(1))
            place = self.places[folder, field] = next(each for each in options if each not in self.places.values())
            for path in files_under(folder, follow_links=True):
                name = path.relative_to(folder)
                if LEFT_OUT.isdisjoint(name.parts) and any(fnmatch(name, each) for each in NEEDED.get(field, "*")):
                    self.sources[str(place / name)] = path
            if field == "neural_lm":
                self._place(Path(Description.load(folder).lm), place, OWN_NGRAM)
        return self.places[folder, field]


@step(version=2, is_deliverable=True)
def export(
    out: Output,
    *,
    langs: str,
    words: list[Path],
    lexicon: list[Path],
    search: Sequence[Path] = (),
    first_pass: Path | None = None,
    calibration: Path | None = None,
    network: Path,
    extractor: Path | None = None,
    encoder: Path | None = None,
    sound: Path,
    gmm: Path,
    phones: Path,
) -> str:
    """Copy the system that made these outputs into one folder, which works wherever it is moved.

    langs: the languages, separated by spaces; --words, --lexicon and any --search come once for each
    words: a language's words on dev, from steps/best_words.py
    lexicon: its inventory, from steps/lexicon/words.py
    search: its search, from describe_search.py
    first_pass: for calibrated language ID, local/lid/first_pass.py's output on dev
    calibration: and local/lid/train.py's
    network: the multilingual network
    extractor: what makes the networks' speaker vectors
    encoder: what makes their features, from steps/encoder/fit.py
    sound: what their training audio is like, from steps/measure_sound.py
    gmm: the model that aligns
    """
    if (first_pass is None) != (calibration is None):
        raise UserError("--first-pass and --calibration go together")
    lexicons, searches = dict(pair_with_languages(langs, lexicon)), {}
    for lang, folder in pair_with_languages(langs, search) if search else ():
        searches[lang] = read_description(folder / SEARCH_FILE, SEARCH_FORMAT, Search)
    languages = {
        lang: LanguageSystem(read_recogniser(folder, Tuned), lexicons[lang], searches.get(lang))
        for lang, folder in pair_with_languages(langs, words)
    }
    lid = None
    if first_pass and calibration and len(languages) > 1:
        lid = CalibratedLid(read_recogniser(first_pass, Tuned), first_pass, calibration)
    layout = Layout()
    front_end = FrontEnd(TrainingSound.load(sound).low_peak, extractor, encoder, sound=sound)
    system = layout.move(System(front_end, network, gmm, phones, lid, languages))
    digest, sizes = hashlib.sha1(repr(system).encode()), {}
    for place, path in sorted(layout.sources.items()):
        (out / place).parent.mkdir(parents=True, exist_ok=True)
        sizes[place] = shutil.copyfile(path, out / place).stat().st_size
        with path.open("rb") as stream:
            digest.update(place.encode() + hashlib.file_digest(stream, "sha1").digest())
    for lang, language in languages.items():
        # For those who decode with Kaldi's own programs.
        language.recogniser.weights.save(out / "langs" / lang)
    ModelFolder(out, system, sizes, digest.hexdigest()).save()
    # So that the first clip doesn't wait for the compiler.
    load_kernels()
    return f"  {sum(sizes.values()) / 1e6:.0f} MB; try: polyspot transcribe {out} AUDIO..."


if __name__ == "__main__":
    export.main()
