#!/usr/bin/env python3
import shutil
from pathlib import Path

from steps.chain.denominator import denominator_script
from steps.chain.model.cnn_tdnnf import SUBSAMPLING
from steps.data.split import Split, Utterances, read_job_count, write_job_count
from steps.gmm.model import frontend
from steps.gmm.model.context_tree import LEFT_BIPHONE, grow_tree
from steps.gmm.model.viterbi_training import hours_of
from steps.lang.formats.symbols import non_speech_list, read_phones
from steps.lang.formats.topology import chain_topology
from utils.datadir import TranscribedData
from utils.files import write_lines
from utils.jobs import Jobs, output_of, q
from utils.step import LOCAL, Cmd, Output, scratch, step


@step(version=2)
def tree(
    data: TranscribedData,
    lattices: Path,
    out: Output,
    *,
    leaves: int | None = None,
    phone_order: int | None = None,
    cmd: Cmd = LOCAL,
) -> str:
    """Build the left-biphone tree at a third of the frame rate, and the LF-MMI denominator.

    lattices: the output of steps/gmm/lattices.py for this data
    leaves: the most pdfs (default: sized to the data, 6,000 for hundreds of hours)
    phone_order: the phone LM's order (default: 2 for a few hundred distinct sentences, and otherwise 4)
    """
    leaves = leaves or min(6000, round(270 * hours_of(Utterances.load(data)) ** 0.45))
    aligned = Split(lattices / "split", read_job_count(lattices))
    split, jobs, tmp = Split(scratch(), aligned.nj), Jobs(cmd, out), q(scratch())
    shutil.copyfile(lattices / "phones.txt", out / "phones.txt")
    write_lines(out / "topo", chain_topology(read_phones(out).values()))
    write_lines(out / "frame_subsampling_factor", [SUBSAMPLING])
    write_job_count(out, split.nj)

    def converted(mdl: str, its_tree: str) -> str:
        return f"""gunzip -c {q(lattices)}/ali.$JOB.gz |
            convert-ali --frame-subsampling-factor={SUBSAMPLING} {q(lattices)}/final.mdl {mdl} {its_tree} ark:- ark:-"""

    features = frontend.unadapted_features(data, lattices, aligned)
    if frontend.is_adaptive(lattices):
        features += f" | {frontend.adapt(aligned)}"
    # Only the transitions of this model are used, so the dimension is of no account.
    output_of(f"gmm-init-mono {q(out)}/topo 1 {tmp}/mono.mdl {tmp}/mono.tree")
    jobs.run(
        "tree_acc",
        f"""mkdir -p {split / ""}
        {converted(f"{tmp}/mono.mdl", f"{tmp}/mono.tree")} >{split / "ali"}
        {features} | subsample-feats --n={SUBSAMPLING} ark:- ark:- |
          acc-tree-stats {LEFT_BIPHONE} --ci-phones={non_speech_list(out)} {tmp}/mono.mdl ark:- \\
            ark,s,cs:{split / "ali"} {split / "treeacc"}""",
        split.nj,
    )
    grow = grow_tree(split, out / "topo", out, leaves, biphone=True)
    jobs.run("tree", f"{grow}\ncopy-transition-model {q(out)}/final.mdl {q(out)}/0.trans_mdl", mem="4G")
    jobs.run("convert", f"{converted(q(out / 'final.mdl'), q(out / 'tree'))} | gzip -1 >{q(out)}/ali.$JOB.gz", split.nj)
    jobs.run("denominator", denominator_script(data, out, out, phone_order), mem="4G")
    return f"  {output_of(f'tree-info {q(out)}/tree').split()[1]} pdfs"


if __name__ == "__main__":
    tree.main()
