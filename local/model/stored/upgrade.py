"""The description of a model that was exported in format 1, where the folder's layout stood for it."""

from pathlib import Path
from typing import Any

from local.model.system import CalibratedLid, FrontEnd, LanguageSystem, Search, System
from local.search.index.description import Indexing
from steps.decoding.beams import Beams
from steps.decoding.lattices import Weights
from steps.decoding.recogniser import (
    Decoding,
    Fusion,
    NeuralMixture,
    NeuralRescoring,
    NgramRescoring,
    Recogniser,
    Tuned,
)

INDEX_WEIGHTS = Weights(12.0)
NEURAL_MIXTURE = NeuralMixture(None, 0.6, 6.0, 3)


def from_format_1(manifest: dict[str, Any], folder: Path) -> System:
    beams, search_beams = Beams(**manifest["beams"]), Beams(**manifest["search_beams"])

    def part(place: Path) -> Path | None:
        return place if any(name.startswith(f"{place}/") for name in manifest["files"]) else None

    def rescored(home: Path, network: str) -> Recogniser:
        recogniser: Recogniser = Decoding(Path("chain", network), home / "graph", beams)
        if full_lm := part(home / "full_lm"):
            recogniser = NgramRescoring(recogniser, home / "graph_lm", full_lm)
        if neural_lm := part(home / "neural_lm"):
            recogniser = NeuralRescoring(recogniser, neural_lm, NEURAL_MIXTURE)
        return recogniser

    def search(home: Path, network: str, *graphs: str) -> Search:
        indexes: dict[str, Indexing] = {}
        for name in graphs:
            decoding = Decoding(Path("chain", network), home / name / "graph", search_beams if indexes else beams)
            indexes[name] = Indexing(Tuned(decoding, INDEX_WEIGHTS), home / name / "lm", part(home / name / "units"))
        return Search(indexes, home / "detector", part(home / "terms"))

    def language(lang: str) -> LanguageSystem:
        home, networks = Path("langs", lang), manifest["networks"][lang]
        fused = (Tuned(rescored(home, name), Weights.load(folder / home / "fusion" / name)) for name in networks)
        recogniser = Fusion(tuple(fused)) if len(networks) > 1 else rescored(home, networks[0])
        searched = search(home / "search", *manifest["search"][lang]) if lang in manifest["search"] else None
        lexicon = part(home / "search/detector/lexicon")
        return LanguageSystem(Tuned(recogniser, Weights.load(folder / home)), lexicon, searched)

    multi, calibrated = Path("chain/multi"), None
    if lid := part(Path("lid")):
        calibrated = CalibratedLid(Tuned(Decoding(multi, lid / "graph", beams), Weights.load(folder / lid)), lid, lid)
    front_end = FrontEnd(manifest["low_peak"], part(Path("extractor")), part(Path("encoder")), whole_clips=False)
    langs = {lang: language(lang) for lang in manifest["langs"]}
    return System(front_end, multi, Path("gmm"), Path("phones"), calibrated, langs)
