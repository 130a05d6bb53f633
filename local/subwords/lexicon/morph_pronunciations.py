"""Collects an inventory's units, with pronunciations cut from those of the words."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from local.subwords.lexicon.inventory import phonetic_units
from local.subwords.segmenters.phonetic import PhoneticSegmenter
from local.subwords.words.letters import Segmentation, Segmenter, letters, spelt_units, unmark
from local.subwords.words.pronunciations import Alignment, WordLexicon
from steps.lexicon.ipa import Phones
from utils.words import CONTINUES

MAX_VARIANTS = 4
MIN_VARIANT_SHARE = 0.08

Variants = dict[str, defaultdict[Phones, float]]


def _no_variants() -> Variants:
    return defaultdict(lambda: defaultdict(float))


def join_silent(pieces: Sequence[str], alignment: Alignment) -> Segmentation:
    """A piece with no phones can't be in a lexicon, so it joins the piece before it, or at the start the next."""
    if all(divided := alignment.divide(pieces)):
        return tuple(pieces)
    joined: list[str] = []
    has_sound = False
    for piece, phones in zip(pieces, divided, strict=True):
        if not joined or (phones and has_sound):
            joined.append("")
        joined[-1] += piece
        has_sound |= bool(phones)
    return tuple(joined)


@dataclass
class UnitLexicon:
    table: dict[str, Segmentation] = field(default_factory=dict)
    variants: Variants = field(default_factory=_no_variants)
    # Single letters or phones, which let the units write words that the inventory never saw.
    smallest: Variants = field(default_factory=_no_variants)

    def counts(self) -> Counter[str]:
        return Counter({unit: max(1, round(sum(counts.values()))) for unit, counts in self.variants.items()})

    def common_variants(self) -> dict[str, list[Phones]]:
        lexicon = {}
        for unit, counts in self.variants.items():
            best, *others = sorted(counts, key=lambda phones: (-counts[phones], phones))[:MAX_VARIANTS]
            least = MIN_VARIANT_SHARE * sum(counts.values())
            lexicon[unit] = [best, *(phones for phones in others if counts[phones] >= least)]
        return lexicon

    def add_smallest(self) -> None:
        for name in sorted(set(map(unmark, self.smallest))):
            for unit, other in ((name, name + CONTINUES), (name + CONTINUES, name)):
                if unit not in self.variants:
                    counts = self.smallest.get(unit) or self.smallest[other]
                    total = sum(counts.values())
                    self.variants[unit].update({phones: count / total for phones, count in counts.items()})


def _tally(variants: Variants, units: Segmentation, divided: Sequence[Phones], weight: float) -> None:
    for unit, phones in zip(units, divided, strict=True):
        if phones:
            variants[unit][phones] += weight


def collect_units(segmenter: Segmenter, word_lexicon: WordLexicon, weights: Mapping[str, float]) -> UnitLexicon:
    words, result = list(weights), UnitLexicon()
    if isinstance(segmenter, PhoneticSegmenter):
        used: set[str] = set()
        for word in words:
            for phones in (variants := word_lexicon.pronounce(word)):
                units = phonetic_units(divided := segmenter.divide(phones))
                result.table.setdefault(word, units)
                _tally(result.variants, units, divided, weights[word] / len(variants))
                used.update(phones)
        for phone in sorted(used):
            result.smallest[phone][phone,] = 1
    else:
        for word, (pieces,), alignments in zip(
            words, segmenter.segment(words), word_lexicon.alignments(words), strict=True
        ):
            pieces = join_silent(pieces, alignments[0])
            units = result.table[word] = spelt_units(pieces)
            for alignment in alignments:
                _tally(result.variants, units, alignment.divide(pieces), weights[word] / len(alignments))
            atoms = join_silent(letters(word), alignments[0])
            _tally(result.smallest, spelt_units(atoms), alignments[0].divide(atoms), 1)
    result.add_smallest()
    return result


def can_pronounce(units: Segmentation, phones: Phones, lexicon: Mapping[str, Sequence[Phones]]) -> bool:
    """Whether some choice of the units' variants gives these phones."""
    if phones == tuple([phone for unit in units for phone in lexicon[unit][0]]):
        return True
    reached = {0}
    for unit in units:
        reached = {at + len(part) for at in reached for part in lexicon[unit] if phones[at : at + len(part)] == part}
    return len(phones) in reached
