#!/usr/bin/env python3
"""Another toolkit's ARPA file becomes an LM folder."""

from pathlib import Path

from utils.errors import UserError
from utils.offload import as_job
from utils.step import Output, step
lazy from steps.lm.ngram.arpa_reader import read_arpa
lazy from steps.lm.ngram.folder import LanguageModel


@step()
@as_job(mem="8G")
def import_arpa(arpa: Path, out: Output, *, graph_ngrams: int = 2_000_000) -> str:
    """Make an LM folder from an ARPA file, whose words are taken as they are.

    arpa: the model, perhaps as .gz
    out: the LM folder
    graph_ngrams: the most n-grams, beyond unigrams, in the graph's model
    """
    if graph_ngrams < 0:
        raise UserError("--graph-ngrams can't be negative")
    model = read_arpa(arpa)
    return f"{out}: {LanguageModel(model, model.levels[0].prob, {}).save(out, graph_ngrams)}"


if __name__ == "__main__":
    import_arpa.main()
