"""Random graphs, weights and utterances for the training core, made without Kaldi."""

import numpy as np

from steps.chain.pytorch.batches import Example
from steps.chain.pytorch.lfmmi.graphs import Denominator
from steps.chain.pytorch.lfmmi.numerator import ARC


def random_denominator(states, arcs, pdfs):
    random = np.random.default_rng(0)
    sources = np.sort(np.append(np.arange(states), random.integers(states, size=arcs - states))).astype(np.int32)
    targets = random.integers(states, size=arcs, dtype=np.int32)
    labels = ((targets + random.integers(2, size=arcs)) % pdfs).astype(np.int32)
    weights = random.uniform(0.1, 1, arcs)
    probabilities = (weights / np.bincount(sources, weights)[sources]).astype(np.float32)
    return Denominator(sources, targets, labels, probabilities, np.zeros(states, np.float32), 0)


def random_numerator(labels, pdfs, random):
    """Two states a frame. Each has an arc with the frame's label, and one with a random pdf."""
    arcs = []
    for frame, label in enumerate(labels):
        for source in (2 * frame - 1, 2 * frame) if frame else (0,):
            other_target = 2 * frame + (1 if frame == len(labels) - 1 else 2)
            arcs.append((source, 2 * frame + 1, frame, label, -random.random()))
            arcs.append((source, other_target, frame, random.integers(pdfs), -2 - random.random()))
    return np.array(arcs, ARC)


def random_weights(network, feature_dim, pdfs, speaker_dim):
    random, arrays = np.random.default_rng(0), {}
    for part in network.components(feature_dim, pdfs, speaker_dim):
        if part.shape:
            arrays[f"{part.name}.weight"] = random.normal(0, part.shape[1] ** -0.5, part.shape).astype(np.float32)
        if part.has_bias:
            arrays[f"{part.name}.bias"] = random.normal(0, 0.3, part.shape[0]).astype(np.float32)
    return arrays


class ArrayCorpus(list):
    def __init__(self, utterances, feature_dim, pdfs, speaker_dim):
        random = np.random.default_rng(0)
        spectra = random.normal(size=(pdfs, feature_dim))
        self.lengths = 4 * random.integers(3, 15, utterances)
        for length in self.lengths:
            labels = random.integers(pdfs, size=length // 4).repeat(4)
            features = spectra[labels.repeat(3)] + random.normal(0, 0.3, (3 * length, feature_dim))
            speakers = random.normal(size=(1, speaker_dim)).astype(np.float32)
            self.append(Example(features.astype(np.float32), random_numerator(labels, pdfs, random), speakers))
