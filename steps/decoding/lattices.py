"""A decode folder (lat.N.gz, num_jobs, decode.json), and the weights that its lattices are read with.

As in Kaldi, a chain model's acoustic costs are stored times ten, so LM weights near ten suit every model.
"""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from steps.data.split import read_job_count, write_job_count
from steps.lang.formats.symbols import read_numbered_symbols
from utils.description import StoredAsJson
from utils.errors import UserError
from utils.files import ROOT, read_versioned, write_versioned
from utils.jobs import q
from utils.stamps import size_and_time

DECODE_FORMAT = 1
CHAIN_ACOUSTIC_FACTOR = 10
PRUNING_BEAM = 5
KEPT_VOCABULARIES = 8


@functools.lru_cache(KEPT_VOCABULARIES)
def _tokens_in(words: Path, _state: str) -> dict[str, str]:
    """Cached, since `polyspot` asks for each batch of audio, and a large vocabulary takes seconds to read."""
    return read_numbered_symbols(words)


@dataclass(frozen=True)
class Weights(StoredAsJson, file="weights.json"):
    lm_weight: float = 10.0
    word_penalty: float = 0.0

    @classmethod
    def load(cls, folder: Path) -> Weights:
        weights = super().load(folder)
        # They go into a command line, and the file may come with someone else's model.
        if not all(isinstance(value, int | float) for value in vars(weights).values()):
            raise UserError(f"{folder}/weights.json holds something other than numbers")
        return weights

    def apply(self) -> str:
        """A filter after which a path's cost is its negative log probability."""
        return (
            f"lattice-scale --inv-acoustic-scale={self.lm_weight} ark:- ark:- | "
            f"lattice-add-penalty --word-ins-penalty={self.word_penalty} ark:- ark:-"
        )


@dataclass(frozen=True)
class Decode:
    folder: Path
    graph: Path
    model: Path
    frame_seconds: float
    nj: int
    # Combined lattices are weighted and word-aligned already. Doing either again would unbalance their systems.
    is_combined: bool = False

    def save(self) -> None:
        write_job_count(self.folder, self.nj)
        content = {"graph": str(self.graph), "model": str(self.model), "frame_seconds": self.frame_seconds}
        write_versioned(self.folder / "decode.json", DECODE_FORMAT, content | {"combined": self.is_combined})

    @classmethod
    def load(cls, folder: Path) -> Decode:
        content = read_versioned(folder / "decode.json", DECODE_FORMAT)
        graph, model = Path(content["graph"]), Path(content["model"])
        return cls(folder, graph, model, content["frame_seconds"], read_job_count(folder), content["combined"])

    def tokens(self) -> Mapping[str, str]:
        """The token of each word number, as Kaldi's programs print it."""
        words = (self.graph / "words.txt").absolute()
        return _tokens_in(words, size_and_time(words))

    def read(self) -> str:
        """A command that writes the current job's lattices."""
        return f"gunzip -c {q(self.folder)}/lat.$JOB.gz"

    def read_all(self) -> str:
        return f"gunzip -c {q(self.folder)}/lat.{{1..{self.nj}}}.gz"

    def write(self) -> str:
        """A filter that stores the current job's lattices."""
        return f"gzip -1 >{q(self.folder)}/lat.$JOB.gz"

    def posterior_lattices(self, weights: Weights) -> str:
        """A command that writes the current job's lattices weighted, pruned and word-aligned."""
        if self.is_combined:
            return self.read()
        prune = f"lattice-prune --beam={PRUNING_BEAM} ark:- ark:-"
        return f"{self.read()} | {weights.apply()} | {prune} | {self.align_words()}"

    def align_words(self) -> str:
        """A filter after which each arc spans exactly one token. The lattices must be weighted."""
        lexicon, mdl = q(self.graph / "phones/align_lexicon.int"), q(self.model / "final.mdl")
        return f"bash {q(ROOT)}/steps/decoding/align_words.sh {lexicon} {mdl}"
