"""A made-up language and a simulated chain network, whose outputs Kaldi decodes into real lattices.

Each letter is a phone. The outputs favour the true pdf, and less so those of a similar phone, under noise.
"""

import random
from dataclasses import dataclass
from pathlib import Path

import kaldi_native_io
import numpy as np

from local.search.frame_store import FrameWriter, finish_frame_store
from steps.decoding.lattices import CHAIN_ACOUSTIC_FACTOR, Decode
from steps.graph import graph
from steps.lang.formats.symbols import write_symbols
from steps.lang.formats.topology import chain_topology
from steps.lang.lang import lang
from steps.lexicon.words import words as make_lexicon
from steps.lm.sources.folder import write_sentences
from steps.lm.train import train_lm
from utils.ctm import TimedWord, write_ctm
from utils.datadir import write_table, write_tables
from utils.files import write_lines
from utils.jobs import output_of, q

LANG = "qaa"
VOWELS, CONSONANTS = "aeiouy", "pbtdkgfvszmnlrhjcwxq"
PHONES = ["SIL", "SPN", *VOWELS, *CONSONANTS]
SHIFT = 0.03
SEGMENT_OFFSET = 100.0


def pdf_of(left, phone, is_later_frame):
    """A phone has two pdfs after a vowel, and two more after anything else."""
    return 4 * PHONES.index(phone) + 2 * (left not in VOWELS) + is_later_frame


@dataclass
class Recordings:
    data: Path
    alignment: Path
    outputs: dict


class ToySpeech:
    def __init__(self, folder, words=300, sentences=150, noise=2.0):
        self.folder, self.noise, self.dice = folder, noise, random.Random(0)
        syllables = [c + v + end for c in CONSONANTS for v in VOWELS for end in ("", "", "n", "s")]
        made = ("".join(self.dice.choices(syllables, k=self.dice.randint(1, 4))) for _ in range(words))
        self.words = list(dict.fromkeys(made))
        self.train, self.model, self.lexicon = folder / "train", folder / "model", folder / "lexicon"
        self.sentences = [self.sentence() for _ in range(sentences)]
        write_table(self.train / "text", {f"t{n}": " ".join(words) for n, words in enumerate(self.sentences)})
        self._write_model()
        make_lexicon(self.train, self.lexicon, lang=LANG)

    def sentence(self):
        return self.dice.choices(
            self.words, [1 / (rank + 8) for rank in range(len(self.words))], k=self.dice.randint(2, 7)
        )

    def _write_model(self):
        numbers = write_symbols(self.model / "phones.txt", PHONES)
        write_lines(self.model / "topo", chain_topology(numbers[phone] for phone in PHONES))
        write_lines(self.model / "frame_subsampling_factor", [3])
        vowels = " ".join(str(numbers[vowel]) for vowel in VOWELS)

        def leaves(left, phone):
            return f"TE -1 2 ( CE {pdf_of(left, phone, 0)} CE {pdf_of(left, phone, 1)} )"

        nodes = " ".join(f"SE 0 [ {vowels} ] {{ {leaves('a', p)} {leaves('p', p)} }}" for p in PHONES)
        tree = f"ContextDependency 2 1 ToPdf TE 1 {len(numbers)} ( NULL {nodes} ) EndContextDependency "
        output_of(f"cd {q(self.model)}; copy-tree - tree; gmm-init-model-flat --dim=1 tree topo final.mdl", tree)

    def graph(self, name, split, order):
        """A graph over the units that `split` cuts the training words into."""
        folder = self.folder / name
        spelt = [[unit for word in words for unit in split(word)] for words in self.sentences]
        units = sorted({unit for sentence in spelt for unit in sentence})
        write_lines(folder / "units/lexicon.txt", (f"{unit} {' '.join(unit.rstrip('+'))}" for unit in units))
        write_sentences(folder / "source", "transcripts", map(" ".join, spelt))
        train_lm([folder / "source"], folder / "lm", order=order)
        lang(self.model, folder / "units", folder / "lang", lm=folder / "lm")
        graph(folder / "lang", self.model, folder / "graph")
        return folder

    def record(self, name, sentences):
        """Each utterance is a segment of its own recording."""
        rng, data = np.random.default_rng(list(name.encode())), self.folder / name
        outputs, times, texts = {}, {}, {}
        for number, words in enumerate(sentences):
            key, frames = f"{name}-{number:04}", [("SIL", "SIL", t > 0) for t in range(6)]
            times[key], texts[key] = [], " ".join(words)
            for word in words:
                start = len(frames)
                for phone in word:
                    frames += [(frames[-1][1], phone, t > 0) for t in range(rng.integers(2, 5))]
                times[key].append(TimedWord(word, start * SHIFT, len(frames) * SHIFT))
            frames += [(frames[-1][1], "SIL", t > 0) for t in range(12)]
            outputs[key] = self._outputs(np.array([pdf_of(*frame) for frame in frames]), rng)
        seconds = {key: round(len(scores) * SHIFT, 2) for key, scores in outputs.items()}
        segments = {key: f"call-{key} {SEGMENT_OFFSET} {SEGMENT_OFFSET + s}" for key, s in seconds.items()}
        write_tables(data, {"text": texts, "utt2dur": seconds, "segments": segments, "utt2spk": {k: k for k in texts}})
        write_ctm(self.folder / f"{name}.alignment/tokens.ctm", times)
        return Recordings(data, self.folder / f"{name}.alignment", outputs)

    def _outputs(self, truth, rng):
        scores = rng.normal(0, self.noise, (len(truth), 4 * len(PHONES)))
        scores[np.arange(len(truth)), truth] += 5
        scores[np.arange(len(truth)), truth ^ 4] += 3
        return scores.astype(np.float32)

    def decode(self, recordings, system, lattice_beam, nj):
        """The jobs take the utterances by turns."""
        decode = Decode(system / f"decode_{recordings.data.name}", system / "graph", self.model, SHIFT, nj)
        decode.save()
        for job in range(1, nj + 1):
            with kaldi_native_io.FloatMatrixWriter(f"ark:{decode.folder}/outputs") as writer:
                for key in sorted(recordings.outputs)[job - 1 :: nj]:
                    writer.write(key, recordings.outputs[key])
            output_of(
                f"""JOB={job}; latgen-faster-mapped --acoustic-scale=1 --beam=11 --max-active=1000 \\
                  --allow-partial=true --lattice-beam={lattice_beam} {q(self.model)}/final.mdl \\
                  {q(decode.graph)}/HCLG.fst ark:{q(decode.folder)}/outputs ark:- |
                  lattice-scale --acoustic-scale={CHAIN_ACOUSTIC_FACTOR} ark:- ark:- | {decode.write()}"""
            )
        (decode.folder / "outputs").unlink()
        return decode

    def frames(self, recordings):
        out = self.folder / f"{recordings.data.name}.frames"
        for job in (0, 1):
            writer = FrameWriter("output")
            for key in sorted(recordings.outputs)[job::2]:
                writer.add(key, recordings.outputs[key])
            writer.save(self.folder / f"part.{job}")
        finish_frame_store(recordings.data, self.model, "output", sorted(self.folder.glob("part.*")), out)
        return out


def as_phones(word):
    return [f"{letter}+" for letter in word[:-1]] + [word[-1]]


def as_word(word):
    return [word]
