"""Users' pronunciation dictionaries: Kaldi's, CMU's, the Montreal Forced Aligner's, WikiPron's, or a spreadsheet's."""

import re
import unicodedata
from pathlib import Path

from steps.lang.formats.symbols import NON_SPEECH_PHONES
from steps.lexicon.dictionary_rows import read_entries
from steps.lexicon.ipa import Phones
from utils.errors import UserError
from utils.language import Language
from utils.problems import Problems

Dictionary = dict[str, list[Phones]]
SYLLABLE_BREAK = "."
SPECIAL_WORD = re.compile(r"<.*>|\[.*\]|#\d+|!sil", re.IGNORECASE)
# A smaller dictionary is a list of corrections, and need not show every phone of its language.
WORDS_THAT_SHOW_EVERY_PHONE = 300
# More numbers than this among the phones are no tones.
MAX_TONES = 20


def without_syllables(phones: Phones) -> Phones:
    return tuple(phone for phone in phones if phone != SYLLABLE_BREAK)


def read_dictionary(path: Path, language: Language, problems: Problems) -> Dictionary:
    """Normalised words and their pronunciations, with SYLLABLE_BREAK where the file has it."""
    exact: Dictionary = {}
    respelled: Dictionary = {}
    lines_of_phone: dict[str, list[str]] = {}
    for where, word, phones in read_entries(path, language, SPECIAL_WORD, problems):
        words = language.normalise(word)
        if not without_syllables(phones):
            problems.refuse("words with no pronunciation", where, word)
        elif reserved := [phone for phone in phones if re.fullmatch(r"<eps>|#\d+|.*[\x00-\x1f].*", phone)]:
            problems.refuse("phones that Kaldi reserves", where, reserved[0])
        elif len(words) != 1:
            problems.note("not one word once normalised, so not used", where, word)
        elif any(phone.upper() in NON_SPEECH_PHONES for phone in phones):
            problems.note("pronounced with a silence or noise phone, so not used", where, word)
        else:
            # "a." and "'em" must not add their pronunciations to those of "a" and "em".
            is_plain = word[0].isalnum() and unicodedata.category(word[-1])[0] in "LMNC"
            has_punctuation = not is_plain and words[0] != unicodedata.normalize("NFC", word).lower()
            variants = (respelled if has_punctuation else exact).setdefault(words[0], [])
            variants += [phones] * (phones not in variants)
            for phone in dict.fromkeys(phones):
                lines_of_phone.setdefault(phone, []).append(where)
    dictionary = respelled | exact
    if not dictionary and not problems.refusals:
        raise UserError(f"{path} holds no pronunciations: its lines should be `word phone phone ...`")
    unspaced = [
        word for word, (phones, *_) in dictionary.items() if len(phones) == 1 and min(len(word), len(phones[0])) > 2
    ]
    if 2 * len(unspaced) > len(dictionary):
        raise UserError(f"{path}: put spaces between the phones, which are run together in {unspaced[0]} and others")
    _refuse_further_columns(lines_of_phone, len(dictionary))
    if len(dictionary) >= WORDS_THAT_SHOW_EVERY_PHONE:
        for phone in (phone for phone, lines in lines_of_phone.items() if len(lines) == 1):
            problems.note("phones in only one word: typing errors?", lines_of_phone[phone][0], phone)
    return dictionary


def _refuse_further_columns(lines_of_phone: dict[str, list[str]], words: int) -> None:
    """Where only spaces part the columns, a gloss, a count or a log probability looks like one more phone."""
    odd = [phone for phone in lines_of_phone if re.search(r"^\(.|.\)$|^-\d|^(=|->)$", phone)]
    numbers = [phone for phone in lines_of_phone if phone.isdecimal()]
    odd += numbers if len(numbers) > MAX_TONES else []
    if 2 * len({where for phone in odd for where in lines_of_phone[phone]}) >= max(words, 1):
        where = lines_of_phone[odd[0]][0]
        raise UserError(f"{where}: {odd[0]} is no phone: remove its column, or put tabs between the columns")
