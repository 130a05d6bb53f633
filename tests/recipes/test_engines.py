import os
import re
import signal
import subprocess
import time

import pytest

TRAIN = "steps/chain/train.py --engine nnet3 --workers 2"
INPUTS = "data/multi/train_sp exp/chain/lats exp/chain/tree"


def decoded_wer(recipe, model):
    said = recipe.step(f"""
        steps/decode.py exp/graph/tree/nl/closed data/nl/dev {model} {model}/dev
        steps/evaluate.py --lang nl --system it data/nl/dev {model}/dev {model}/score""")
    return float(re.findall(r"%WER (\S+)", said)[0])


@pytest.mark.slow
def test_nnet3_resumes_at_its_last_iteration_and_learns(tiny_copy):
    line = f"{TRAIN} --network test --epochs 8 --learning-rate 0.01 {INPUTS} exp/nnet3"
    first = subprocess.Popen(["bash", "-c", f". ./path.sh; exec {line}"], cwd=tiny_copy.work)
    while not (tiny_copy.work / "exp/nnet3/log/train.5.1.log").exists():
        assert first.poll() is None
        time.sleep(0.05)
    os.kill(first.pid, signal.SIGKILL)
    assert re.search(r"resuming after iteration [4-9] of 24", tiny_copy.step(line))
    assert decoded_wer(tiny_copy, "exp/nnet3") < 50


@pytest.mark.slow
def test_the_paper_network_trains_and_decodes(tiny_copy):
    tiny_copy.step(f"""
        head -n 6 data/multi/train_sp/utt2spk >few; tail -n 6 data/multi/train_sp/utt2spk >>few
        utils/data/subset.py --utterances few data/multi/train_sp data/few
        {TRAIN} --network paper --epochs 1 data/few exp/chain/lats exp/chain/tree exp/paper
        head -n 2 data/nl/dev/text >two; utils/data/subset.py --utterances two data/nl/dev data/two
        steps/decode.py exp/graph/tree/nl/closed data/two exp/paper exp/paper/two""")
    cross_entropy = [
        float(row.split()[4]) for row in (tiny_copy.work / "exp/paper/progress.tsv").read_text().splitlines()[1:]
    ]
    assert len(cross_entropy) == 3
    assert cross_entropy[-1] > cross_entropy[0]
    assert "left-context: 60\nright-context: 60" in tiny_copy.step("nnet3-am-info exp/paper/final.mdl")
    assert "Done 2 lattices" in tiny_copy.step("gunzip -c exp/paper/two/lat.*.gz | lattice-best-path ark:-")
