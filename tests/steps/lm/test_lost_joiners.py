"""A Malayalam word list that was cut at its joiners is compared with the list of the same text, uncut."""

import random
import re
from collections import Counter

from steps.lm.sources.cleaning import clean_counts
from steps.lm.sources.word_list import read_word_list
from utils.language import load_language

MALAYALAM = load_language("ml")
OLD_SPELLINGS = {"ൽ": "ല്\u200d", "ൾ": "ള്\u200d", "ൻ": "ന്\u200d"}
STEMS = [first + second + "ി" for first in "കചടതപമ" for second in "യരവശസ"]
# "name" and "for that" do end in consonant and virama; their chillu twins are other, rarer words.
REAL = {"പേര്": 1700, "പേർ": 100, "അതിന്": 1000, "ആണ്": 4000}


def test_a_cut_list_gives_the_counts_of_the_uncut_text():
    chance = random.Random(0)
    right = {stem + letter: chance.randint(30, 300) for stem in STEMS for letter in OLD_SPELLINGS}
    listed = Counter(REAL)
    for word, count in right.items():
        old = word[:-1] + OLD_SPELLINGS[word[-1]]
        listed.update(re.split("[ \u200d]+", " ".join(chance.choices([old, word], [2, 1], k=count)).strip("\u200d")))
    listed["ക്കും"] = 500
    left_out = Counter()
    assert clean_counts(listed.items(), MALAYALAM, left_out) == right | REAL
    assert sorted(left_out.values()) == [1, len(right)]


def test_a_sound_list_keeps_its_datives():
    counts = {stem + letter: 50 for stem in STEMS for letter in OLD_SPELLINGS} | {stem + "ന്": 9 for stem in STEMS}
    assert clean_counts(counts.items(), MALAYALAM, Counter()) == counts


def test_the_subtitle_list_is_mended(shared):
    counts = clean_counts(read_word_list(shared / "wordcounts/ml.txt"), MALAYALAM, Counter())
    assert counts["ഞാൻ"] >= 20415 + 13142
    assert not counts.keys() & {"ഞാന്", "നിങ്ങള്", "വീട്ടില്", "ക്ക്", "എൻറെ"}
    assert counts.keys() >= {"പേര്", "ആര്", "നാല്", "അതിന്", "ആണ്", "എന്ന്"}
