"""Spells any word in SentencePiece pieces. The last piece is marked, so a word's probability includes its end."""

from collections.abc import Iterable
from pathlib import Path

import sentencepiece

from steps.lm.sources.folder import GAP
from utils.words import NON_WORDS

# The piece for what can't be spelled (a gap, a noise), and the one between sentences.
UNSPELLED, BOUNDARY = 0, 1
BYTE_PIECES = 256


class Pieces(dict[str, list[int]]):
    def __init__(self, folder: Path) -> None:
        super().__init__({word: [UNSPELLED] for word in (GAP, *NON_WORDS)} | {"</s>": [BOUNDARY]})
        self.processor = sentencepiece.SentencePieceProcessor(model_proto=(folder / "pieces.model").read_bytes())
        self.size: int = self.processor.vocab_size()

    def __missing__(self, word: str) -> list[int]:
        self[word] = self.processor.encode(word)
        return self[word]

    def of_sentence(self, sentence: str) -> list[int]:
        return [BOUNDARY, *(piece for word in sentence.split() for piece in self[word]), BOUNDARY]


def learn_pieces(sentences: Iterable[str], size: int, folder: Path) -> Pieces:
    """Letters that the text lacks are spelled in bytes, which come on top of `size`."""
    words = [word for sentence in sentences for word in sentence.split() if word != GAP and word not in NON_WORDS]
    letters = len(set("".join(words)))
    with (folder / "pieces.model").open("wb") as stream:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(words),
            model_writer=stream,
            model_type="bpe",
            vocab_size=BYTE_PIECES + max(size, letters + 3),
            hard_vocab_limit=False,
            byte_fallback=True,
            treat_whitespace_as_suffix=True,
            normalization_rule_name="identity",
            unk_id=UNSPELLED,
            eos_id=BOUNDARY,
            bos_id=-1,
            num_threads=1,
            minloglevel=2,
        )
    return Pieces(folder)
