#!/usr/bin/env python3
import re
import shutil
from pathlib import Path
from typing import Annotated

from steps.lang.formats.symbols import require_same_phones
from utils.errors import UserError
from utils.jobs import Jobs, output_of, q
from utils.stamps import Reads
from utils.step import LOCAL, Cmd, Output, scratch, step


def transition_model(model: Path) -> Path:
    return model / "0.trans_mdl" if (model / "0.trans_mdl").exists() else model / "final.mdl"


@step()
def graph(
    lang: Path,
    model: Annotated[Path, Reads("tree", "0.trans_mdl", "final.mdl", "phones.txt")],
    out: Output,
    *,
    cmd: Cmd = LOCAL,
) -> None:
    """Compile the decoding graph, HCLG.fst.

    lang: a lang directory with G.fst
    model: a GMM or chain model, or a chain tree, whose graph then serves every model trained on it
    """
    if not (lang / "G.fst").exists():
        raise UserError(f"{lang} has no G.fst: make it with steps/lang/lang.py --lm")
    require_same_phones(lang, model)
    tree = dict(re.findall(r"(\S+) (\d+)", output_of(f"tree-info {q(model)}/tree")))
    # LF-MMI models are trained with unscaled transitions.
    loop_scale = 1.0 if (model / "frame_subsampling_factor").exists() else 0.1
    transitions, tmp = q(transition_model(model)), q(scratch())
    Jobs(cmd, out).run(
        "graph",
        f"""
        fsttablecompose {q(lang)}/L_disambig.fst {q(lang)}/G.fst | fstdeterminizestar --use-log=true |
          fstminimizeencoded |
          fstcomposecontext --context-size={tree["context-width"]} --central-position={tree["central-position"]} \\
            --read-disambig-syms={q(lang)}/phones/disambig.int {tmp}/contexts | fstarcsort >{tmp}/CLG.fst
        make-h-transducer --disambig-syms-out={tmp}/marks {tmp}/contexts {q(model)}/tree {transitions} |
          fsttablecompose - {tmp}/CLG.fst | fstdeterminizestar --use-log=true | fstrmsymbols {tmp}/marks |
          fstrmepslocal | fstminimizeencoded | add-self-loops --self-loop-scale={loop_scale} {transitions} |
          fstconvert --fst_type=const >{q(out)}/HCLG.fst
        """,
        mem="8G",
    )
    (out / "phones").mkdir(exist_ok=True)
    for name in ("words.txt", "phones.txt", "phones/align_lexicon.int"):
        shutil.copyfile(lang / name, out / name)
    shutil.copyfile(model / "tree", out / "tree")


if __name__ == "__main__":
    graph.main()
