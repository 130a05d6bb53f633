#!/usr/bin/env python3
from pathlib import Path

from local.search.inputs import TimedData
from steps.decoding.lattices import Decode, Weights
from utils.jobs import Jobs, q
from utils.step import LOCAL, Cmd, Output, say, scratch, step
lazy from local.search.index.build import TABLES, join_parts, write_tables
lazy from local.search.index.store import Batch, Index, lay_out, save_arrays
lazy from local.subwords.lexicon.inventory import Inventory


@step()
def index(
    data: TimedData,
    decode: Path,
    out: Output,
    *,
    lm: Path | None = None,
    units: Path | None = None,
    lm_weight: float = 12.0,
    cmd: Cmd = LOCAL,
) -> str:
    """Index a decode for search, as confusion networks over its units and over their phones.

    decode: lattices of words, or of any subword units
    lm: the decode's language model, whose counts tell a detector how likely each rival of a keyword is
    units: the inventory of a mixed decode, whose whole words are then split into morphs
    lm_weight: what the acoustic costs are divided by
    """
    lattices, tmp = Decode.load(decode), scratch()
    shift = lattices.frame_seconds
    split = Inventory(units).split if units else lambda token: (token,)
    write_tables(lattices.graph, lattices.model, lm, split, out, tmp / "tables")
    batch = Batch(tmp / "batch", shift)
    save_arrays(batch.folder, lay_out(data, shift))
    Jobs(cmd, out).run(
        "index",
        f"""{lattices.read()} | {Weights(lm_weight).apply()} | {lattices.align_words()} |
          python -m local.search.index.lattice_job {q(tmp)}/tables {q(batch.folder)} {shift} {q(tmp)}/part.$JOB""",
        lattices.nj,
    )
    parts = [Batch(tmp / f"part.{job}", shift) for job in range(1, lattices.nj + 1)]
    join_parts(parts, batch)
    if missing := len(batch["utterances"]) - sum(len(part["rows"]) for part in parts):
        say(f"{missing} utterances have no lattice, so nothing will be found in them")
    size = sum(path.stat().st_size for path in batch.folder.iterdir())
    seconds = Index.create(out, shift, lattices.model, TABLES, batch.folder).seconds
    return f"  {seconds / 60:.1f} min in {size / 1e6:.1f} MB"


if __name__ == "__main__":
    index.main()
