"""The description of a system: all that decides what it recognises and finds.

The stages build it node by node as they score it (steps/decoding/recogniser.py), export.py copies the files that it
names into one folder, and `polyspot` runs it with the functions that those stages ran.
"""

from dataclasses import dataclass
from pathlib import Path

from local.search.index.description import Indexing
from steps.decoding.recogniser import Decoding, Tuned, decodings
from utils.errors import UserError

SEARCH_FILE, SEARCH_FORMAT = "search.json", 1


@dataclass(frozen=True)
class FrontEnd:
    """What is made of the audio besides filter banks. Each network reads the parts that it was trained on.

    `low_peak` is the peak of a quiet training utterance, where full scale is 1. `sound` fills in a narrow band.
    With `whole_clips`, a short file is one utterance, as in a recipe, and is not cut at its pauses.
    """

    low_peak: float
    extractor: Path | None
    encoder: Path | None
    whole_clips: bool = True
    sound: Path | None = None


@dataclass(frozen=True)
class CalibratedLid:
    """A decode with all languages' LMs shortlists the languages, and a calibration chooses among their recognisers."""

    first_pass: Tuned
    confusable: Path
    calibration: Path


@dataclass(frozen=True)
class Search:
    """`indexes` are in the detector's order, words first. `terms` is the ranker of spoken queries."""

    indexes: dict[str, Indexing]
    detector: Path
    terms: Path | None

    def decoding(self, index: str | None = None) -> Decoding:
        """By default that of the words, whose network also fills the frame stores."""
        return next(decodings(self.indexes[index or next(iter(self.indexes))].lattices))


@dataclass(frozen=True)
class LanguageSystem:
    """`lexicon` has the language's spelling rule, and pronounces new words."""

    recogniser: Tuned
    lexicon: Path | None
    search: Search | None


@dataclass(frozen=True)
class System:
    """With several languages and no `lid`, the recogniser that is most confident wins, as in BUT's system.

    `network` is the multilingual one, from which a new language can start, and `gmm` the model that aligns.
    """

    front_end: FrontEnd
    network: Path
    gmm: Path
    phones: Path
    lid: CalibratedLid | None
    langs: dict[str, LanguageSystem]

    def languages(self, wanted: str | None) -> list[str]:
        """The one that the user has named, or else all."""
        if wanted and wanted not in self.langs:
            raise UserError(f"the model has no language {wanted}; --lang takes one of: {' '.join(self.langs)}")
        return [wanted] if wanted else list(self.langs)

    def search(self, lang: str) -> Search:
        if not (search := self.langs[lang].search):
            raise UserError("the model was exported with --search false: run its recipe again with --search true")
        return search
