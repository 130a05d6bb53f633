"""Tiny synthetic Japanese lectures, with the segment table that the NTCIR recipe takes."""

import numpy as np

from tests.synthetic.corpus import make_sentences, unseen_words
from tests.synthetic.speech import speak_in_turn, write_audio
from utils.files import write_lines

RATE = 16000


def make_ntcir(out, *, train=4, dev=2, test=2, ipus=25, held_out_ipus=10, unseen=4, seed=0):
    """`train`, `dev` and `test` count lectures. Returns the table's path."""
    rng = np.random.default_rng(seed)
    rows = ["set\tlecture\tipu\taudio\tstart\tend\tkana"]
    for number, name in enumerate(["train"] * train + ["dev"] * dev + ["test"] * test):
        lecture, is_train = f"07-{number + 1:02d}", name == "train"
        texts = make_sentences("ja", ipus if is_train else held_out_ipus, rng, unseen_words("ja", unseen * is_train))
        samples, spans = speak_in_turn(texts, "ja", number % 4, rng, rate=RATE)
        write_audio(out / "wav" / f"{lecture}.wav", samples, RATE)
        for ipu, (text, (start, end)) in enumerate(zip(texts, spans, strict=True)):
            rows.append(f"{name}\t{lecture}\t{ipu:04d}\twav/{lecture}.wav\t{start}\t{end}\t{text}")
    write_lines(out / "segments.tsv", rows)
    return out / "segments.tsv"
