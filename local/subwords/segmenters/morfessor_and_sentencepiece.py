"""The unsupervised segmenters, which need only spellings."""

import io
import random
from collections.abc import Iterable, Mapping, Sequence
from statistics import median

lazy import morfessor
lazy import sentencepiece

from local.subwords.segmenters.unigram import UnigramSegmenter, costs_of
from local.subwords.words.letters import letters

MORFESSOR_EPOCHS = 3
PRIVATE_USE = 0xF0000


class _Alphabet:
    """One private character for each letter, so that a library that counts characters can't cut off its marks."""

    def __init__(self, words: Iterable[str]) -> None:
        self.letters = sorted({letter for word in words for letter in letters(word)})
        self.codes = {letter: chr(PRIVATE_USE + index) for index, letter in enumerate(self.letters)}

    def encode(self, word: str) -> str:
        return "".join(self.codes[letter] for letter in letters(word))

    def decode(self, text: str) -> str:
        return "".join(self.letters[ord(code) - PRIVATE_USE] for code in text)


def train_morfessor(words: Sequence[str], corpus_weight: float) -> UnigramSegmenter:
    """Morfessor Baseline on word types: with token counts it leaves all common words whole."""
    morfessor.utils.show_progress_bar = False
    # Morfessor shuffles with the global generator.
    random.seed(0)
    alphabet = _Alphabet(words)
    model = morfessor.BaselineModel(corpusweight=corpus_weight, use_skips=True)
    model.load_data((1, alphabet.encode(word)) for word in words)
    model.train_batch(max_epochs=MORFESSOR_EPOCHS)
    return UnigramSegmenter(costs_of({alphabet.decode(morph): count for morph, count in model.get_constructions()}))


def train_sentencepiece(counts: Mapping[str, float], size: int) -> UnigramSegmenter:
    """SentencePiece's unigram model, with at most `size` units beside the letters."""
    alphabet = _Alphabet(counts)
    # Damped counts: the units are for the rare words, which raw counts would drown.
    typical = median(counts.values()) or 1.0
    repeats = {word: max(1, int(count / typical).bit_length()) for word, count in counts.items()}
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(text for word, times in repeats.items() for text in [alphabet.encode(word)] * times),
        model_writer=model,
        vocab_size=size + len(alphabet.letters) + 1,
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        add_dummy_prefix=False,
        split_by_unicode_script=False,
        bos_id=-1,
        eos_id=-1,
        num_threads=1,
        minloglevel=2,
    )
    pieces = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    # Piece 0 is <unk>.
    return UnigramSegmenter(
        {alphabet.decode(pieces.id_to_piece(i)): -pieces.get_score(i) for i in range(1, len(pieces))}
    )
