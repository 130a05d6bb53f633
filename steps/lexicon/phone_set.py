"""Keeps pronunciations inside a given set of phones."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import chain
from pathlib import Path

from steps.lang.formats.symbols import NON_SPEECH_PHONES
from steps.lexicon.ipa import Phones, is_ipa, nearest_phones
from steps.lexicon.spelling import bare_letter, guess_sound, script_of
from utils.errors import UserError
from utils.files import numbered_lines

POSITION_MARK = re.compile(r"_[BEIS]$")
MIN_WORDS_PER_PHONE = 6
# In a lexicon of a few hundred words every phone is seen only a few times, and none is rare.
MAX_RARE_SHARE = 0.001


def read_phone_set(path: Path) -> list[str]:
    """The speech phones in a phones.txt, without word positions."""
    names = (POSITION_MARK.sub("", line.split()[0]) for _, line in numbered_lines(path))
    phones = {name for name in names if not re.fullmatch(r"<eps>|#\d+", name) and name not in NON_SPEECH_PHONES}
    if not phones:
        raise UserError(f"{path} lists no speech phones")
    return sorted(phones)


def common_phones(pronunciations: Iterable[Phones]) -> list[str]:
    """The phones that are seen often enough to be trained, and the rare ones that have no neighbour to join."""
    counts = Counter(chain.from_iterable(map(set, pronunciations)))
    least = min(MIN_WORDS_PER_PHONE, MAX_RARE_SHARE * counts.total())
    common = PhoneSet([phone for phone, count in counts.items() if count >= least])
    return sorted(phone for phone in counts if phone in common.phones or not common.nearest(phone))


class PhoneSet:
    def __init__(self, phones: Collection[str]) -> None:
        self.phones = frozenset(phones)
        self.replaced: dict[str, Phones] = {}

    def restrict(self, phones: Phones) -> Phones:
        """Empty if one of the phones has no neighbour in the set."""
        if self.phones.issuperset(phones):
            return phones
        parts = [self.nearest(phone) for phone in phones]
        return tuple(chain.from_iterable(parts)) if all(parts) else ()

    def nearest(self, phone: str) -> Phones:
        if phone in self.phones:
            return (phone,)
        if phone not in self.replaced:
            self.replaced[phone] = self._search(phone)
        return self.replaced[phone]

    def _search(self, phone: str) -> Phones:
        if is_ipa(phone) and (found := nearest_phones(phone, self.phones)):
            return found
        if (bare := "".join(map(bare_letter, phone))) in self.phones:
            return (bare,)
        if phone.isascii():
            # In ARPAbet and X-SAMPA, stress, tone and finer detail follow the phone's name.
            shared = {
                known: max(n for n in range(len(phone) + 1) if known.startswith(phone[:n]))
                for known in sorted(self.phones)
            }
            best = max(shared, key=lambda known: (shared[known], -len(known)), default="")
            return (best,) if shared.get(best) else ()
        if script_of(phone) == "LATIN":
            return nearest_phones(guess_sound(phone), self.phones)
        letters = (known for known in sorted(self.phones, reverse=True) if script_of(known) == script_of(phone))
        by_sound = {guess_sound(letter): letter for letter in letters}
        return tuple(by_sound[sound] for sound in nearest_phones(guess_sound(phone), by_sound))
