"""An LM folder: lm.arpa.gz for the graph, full.arpa.gz where that is pruned, vocab.txt and the model as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from steps.lm.ngram.arpa_writer import write_arpa
from steps.lm.ngram.model import BOS, EOS, SPECIAL_WORDS, Level, NgramModel
from steps.lm.ngram.pruning import prune
from steps.lm.sources.folder import Source, write_counts
from utils.arrays import Array, Doubles
from utils.errors import UserError
from utils.files import read_versioned, write_versioned

LM_FORMAT = 1
# vocab.txt counts each word in a billion words of the sources' mixture.
COUNTED_WORDS = 1e9


@dataclass
class LanguageModel:
    model: NgramModel
    frequencies: Doubles
    weights: dict[str, float]
    """By source folder. A pooled or imported model has none."""

    def save(self, out: Path, graph_ngrams: int) -> str:
        """Returns a line about its size."""
        model = self.model
        pruned = prune(model, graph_ngrams, self.frequencies)
        write_arpa(out / "lm.arpa.gz", pruned)
        # Its presence turns rescoring on, and an interrupted run may have left one.
        (out / "full.arpa.gz").unlink(missing_ok=True)
        if pruned is not model:
            write_arpa(out / "full.arpa.gz", model)
        counts = np.ceil(self.frequencies * COUNTED_WORDS).astype(np.int64).clip(min=1).tolist()
        write_counts(out / "vocab.txt", dict(list(zip(model.words, counts, strict=True))[len(SPECIAL_WORDS) :]))
        spelling = np.frombuffer(" ".join(model.words).encode(), np.uint8)
        arrays: dict[str, Array] = {"words": spelling, "frequencies": self.frequencies}
        for order, level in enumerate(model.levels, 1):
            arrays |= {f"{name}.{order}": array for name, array in vars(level).items()}
        (out / "ngrams.safetensors").write_bytes(save(arrays))
        write_versioned(out / "lm.json", LM_FORMAT, {"order": len(model.levels), "weights": self.weights})
        size = f"{len(model.words) - len((BOS, EOS)):,} words, {model.ngram_count:,} longer n-grams"
        return size + (f" ({pruned.ngram_count:,} in the graph's model)" if pruned is not model else "")

    @classmethod
    def load(cls, folder: Path) -> LanguageModel:
        if not (folder / "lm.json").is_file():
            raise UserError(f"{folder} is not an LM folder: make one with steps/lm/train.py")
        description = read_versioned(folder / "lm.json", LM_FORMAT)
        arrays = load_file(folder / "ngrams.safetensors")
        levels = [
            Level(*(arrays[f"{name}.{order}"] for name in ("keys", "prob", "backoff")))
            for order in range(1, description["order"] + 1)
        ]
        model = NgramModel(arrays["words"].tobytes().decode().split(" "), levels)
        return cls(model, arrays["frequencies"], description["weights"])

    def sources(self) -> Sequence[Source]:
        if not self.weights:
            raise UserError("this step reads the LM's sources, and a pooled or imported LM has none")
        return [Source.load(Path(folder)) for folder in self.weights]
