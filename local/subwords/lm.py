#!/usr/bin/env python3
from itertools import chain, islice
from pathlib import Path

from steps.lm.sources.folder import GAP, Source, held_out_sentences, write_sentences
from steps.lm.to_units import rewrite_source
from steps.lm.train import train_lm
from utils.offload import as_job
from utils.step import Output, scratch, step
from utils.words import as_token
lazy from local.subwords.lexicon.inventory import Inventory

# Of each source's words, commonest first. The rest are very rare, and pronouncing millions would take long.
MAX_WORDS = 500_000
# An n-gram should span about this many phones, whatever its units.
PHONES_IN_CONTEXT = 8
ORDERS = range(3, 7)
MAX_NGRAMS = 20_000_000


@step()
@as_job(mem="8G")
def unit_lm(
    units: Path,
    sources: list[Path],
    out: Output,
    *,
    dev: Path | None = None,
    order: int | None = None,
    graph_ngrams: int = 300_000,
    max_ngrams: int | None = None,
) -> str | None:
    """Train an n-gram LM over the units of an inventory, on the sources of a word LM.

    With a mixed inventory, every source counts twice: in units, and with its whole words left whole.

    units: from local/subwords/units.py
    sources: folders made by steps/lm/text.py or frequent_words.py
    out: the LM folder
    dev: a `text` file, whose perplexity sets the sources' weights
    order: the length of the longest n-grams (default: from 6 for phones to 3 for long units)
    graph_ngrams: the most n-grams, beyond unigrams, in the graph's model
    max_ngrams: the same for the full model (default: 20000000), which only rescoring uses
    """
    inventory = Inventory(units)
    held_out = held_out_sentences(dev) if dev else []
    listed = (islice(Source.load(source).counts(), MAX_WORDS) for source in sources)
    table = inventory.table_for(set(chain(*listed, " ".join(held_out).split())))
    tables = {"split": {word: " ".join(pieces) for word, pieces in table.items()}}
    if inventory.whole_words:
        tables["plain"] = tables["split"] | {word: as_token(word) for word in inventory.whole_words}

    rewritten = []
    for name, rows in tables.items():
        for number, source in enumerate(sources, 1):
            rewritten.append(out / "sources" / f"{number}_{source.name}_{name}")
            rewrite_source(rows, source, rewritten[-1])
    if held_out:
        sentences = (" ".join(rows.get(w, GAP) for w in line.split()) for rows in tables.values() for line in held_out)
        write_sentences(scratch() / "dev", "transcripts", sentences)
    elif len(rewritten) == 2 == len(tables):
        # One source needs no dev text: its two forms make one.
        write_sentences(out / "both", "text", chain(*(Source.load(folder).sentences() for folder in rewritten)))
        rewritten = [out / "both"]
    suited = min(ORDERS, key=lambda n: abs(n * inventory.mean_phones - PHONES_IN_CONTEXT))
    order = (ORDERS[0] if inventory.whole_words else suited) if order is None else order
    most, held = MAX_NGRAMS if max_ngrams is None else max_ngrams, scratch() / "dev" if held_out else None
    lexicon = units / "lexicon.txt"
    return train_lm(
        rewritten, out, order=order, dev=held, extra_words=lexicon, graph_ngrams=graph_ngrams, max_ngrams=most
    )


if __name__ == "__main__":
    unit_lm.main()
