"""A generated training task of realistic shape: random words of random phones, each phone with its own spectrum."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from kaldi_native_io import CompressedMatrixWriter, CompressionMethod, FloatMatrixWriter

from steps.acoustics.settings import FeatureSettings
from utils.files import write_lines


def shell(script, folder=None):
    done = subprocess.run(["bash", "-euo", "pipefail", "-c", script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout + done.stderr


@dataclass
class Generated:
    folder: Path
    frames: dict

    def __getattr__(self, name):
        return self.folder / name


def topology(phones):
    return f"""<Topology> <TopologyEntry> <ForPhones> {" ".join(map(str, range(1, phones + 1)))} </ForPhones>
    <State> 0 <ForwardPdfClass> 0 <SelfLoopPdfClass> 1 <Transition> 0 0.5 <Transition> 1 0.5 </State>
    <State> 1 </State> </TopologyEntry> </Topology>"""


def tree_text(phones, contexts):
    """A left-biphone tree that tells `contexts` classes of left phone apart."""
    tables = []
    for phone in range(phones):
        leaves = (2 * (phone * contexts + left % contexts) for left in range(phones + 1))
        tables.append(f"TE 0 {phones + 1} ( {' '.join(f'TE -1 2 ( CE {n} CE {n + 1} )' for n in leaves)} )")
    return f"ContextDependency 2 1 ToPdf TE 1 {phones + 1} ( NULL {' '.join(tables)} ) EndContextDependency"


def zipf(count):
    return 1 / np.arange(1, count + 1) / np.sum(1 / np.arange(1, count + 1))


def generate(folder, utterances, *, phones=8, contexts=2, words=30, frames=(60, 200), sentences=None, speaker_dim=5):
    """Writes data/, lats/, tree/ and vectors/. Phone 1 is silence; the phone LM sees `sentences` more transcripts."""
    random = np.random.default_rng(0)
    for name in ("data", "lats", "tree", "vectors"):
        (folder / name).mkdir(parents=True)
    lexicon = [
        (2 + random.choice(phones - 1, random.integers(2, 8), p=zipf(phones - 1))).tolist() for _ in range(words)
    ]
    spectra, word_shares = random.normal(10, 2, (phones + 1, 40)), zipf(words)

    def sentence():
        sequence, wanted = [1], random.integers(*frames)
        while 9 * len(sequence) + 20 < wanted:
            sequence += lexicon[random.choice(words, p=word_shares)]
        return [*sequence, 1]

    transcripts = {f"utt{number:05d}": sentence() for number in range(utterances)}
    counts, lattices = {}, [[], []]
    with (
        CompressedMatrixWriter(f"ark,scp:{folder}/data/feats.ark,{folder}/data/feats.scp") as features,
        FloatMatrixWriter(f"ark,scp:{folder}/vectors/vectors.ark,{folder}/vectors/ivector_online.scp") as vectors,
    ):
        for number, (key, sequence) in enumerate(transcripts.items()):
            durations = random.integers(4, 15, len(sequence)) + 10 * (np.array(sequence) == 1)
            counts[key] = int(durations.sum())
            matrix = np.repeat(spectra[sequence], durations, axis=0) + random.normal(0, 2, (counts[key], 40))
            features.write(key, matrix.astype(np.float32), CompressionMethod.kAutomaticMethod)
            vector = random.normal(size=speaker_dim).astype(np.float32)
            vectors.write(key, np.tile(vector, (-(-counts[key] // 10), 1)))
            # In a monophone model of this topology, phone p loops on transition 2p - 1 and leaves on 2p.
            ids = (i for p, n in zip(sequence, durations, strict=True) for i in [2 * p] + [2 * p - 1] * (n - 1))
            lattices[2 * number // utterances] += [key, *(f"{t} {t + 1} {i} 0 0,0" for t, i in enumerate(ids))]
            lattices[2 * number // utterances] += [f"{counts[key]} 0,0", ""]
    transcripts |= {f"text{number}": sentence() for number in range(sentences or 0)}
    files = {
        "data/utt2num_frames": (f"{key} {count}" for key, count in counts.items()),
        "data/utt2spk": (f"{key} {key}" for key in counts),
        "vectors/ivector_period": [10],
        "lats/num_jobs": [2],
        "lats/lat.1.txt": lattices[0],
        "lats/lat.2.txt": lattices[1],
        "tree/topo": [topology(phones)],
        "tree/tree": [tree_text(phones, contexts)],
        "tree/phones.txt": ["<eps> 0", *(f"p{phone} {phone}" for phone in range(1, phones + 1))],
        "tree/transcripts": (f"{key} {' '.join(map(str, sequence))}" for key, sequence in transcripts.items()),
    }
    for name, lines in files.items():
        write_lines(folder / name, lines)
    FeatureSettings(rate=16000, bins=40, low_hz=20, high_hz=7600).save(folder / "data")
    shell(
        """gmm-init-mono tree/topo 1 lats/final.mdl lats/tree
        for job in 1 2; do lattice-copy ark:lats/lat.$job.txt ark:- | gzip -1 >lats/lat.$job.gz; done
        cd tree
        gmm-init-model-flat --dim=1 tree topo flat.mdl
        copy-transition-model flat.mdl 0.trans_mdl
        chain-est-phone-lm --num-extra-lm-states=500 ark:transcripts phone_lm.fst
        chain-make-den-fst tree 0.trans_mdl phone_lm.fst den.fst normalization.fst""",
        folder,
    )
    return Generated(folder, counts)
