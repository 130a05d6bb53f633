#!/usr/bin/env python3
from pathlib import Path

from local.subwords.segmenters.folder import (
    DICTIONARY,
    PHONETIC,
    copy_model,
    language_of,
    load_segmenter,
    read_settings,
)
from utils.datadir import write_table
from utils.errors import UserError
from utils.files import write_lines, write_versioned
from utils.offload import as_job
from utils.step import Output, step
from utils.words import as_token
lazy from local.subwords.lexicon.inventory import INVENTORY_FILE, INVENTORY_FORMAT, SEGMENTER
lazy from local.subwords.lexicon.morph_pronunciations import can_pronounce, collect_units
lazy from local.subwords.words.pronunciations import WordLexicon
lazy from local.subwords.words.wordlists import read_counts


@step()
@as_job(mem="8G")
def units(
    segmenter: Path, dictionary: Path, out: Output, *, counts: Path | None = None, whole_words: Path | None = None
) -> str:
    """Make a unit inventory: a lexicon of subword units, and each word's units.

    segmenter: from local/subwords/train.py
    dictionary: the word inventory, from steps/lexicon/words.py
    counts: words with counts, such as an LM's vocab.txt, to weight the units' pronunciations
    whole_words: for a mixed inventory, the words that are also entries of their own
    """
    method, language = read_settings(segmenter)["method"], language_of(segmenter)
    if whole_words and method in PHONETIC:
        raise UserError(f"--whole-words mixes words with morphs, and {segmenter} makes {method}s")
    word_lexicon = WordLexicon(dictionary)
    given = read_counts(counts, language) if counts else {}
    rarest = min(filter(None, given.values()), default=1.0)
    # The root keeps a few very common words from deciding how a unit is pronounced in all the others.
    weights = {word: max(1.0, given.get(word, 0) / rarest) ** 0.5 for word in word_lexicon.lexicon}
    found = collect_units(load_segmenter(segmenter), word_lexicon, weights)
    lexicon, unit_counts = found.common_variants(), found.counts()
    covered = sum(
        can_pronounce(found.table[word], variants[0], lexicon) for word, variants in word_lexicon.lexicon.items()
    )
    mean_phones = sum(count * len(lexicon[unit][0]) for unit, count in unit_counts.items()) / unit_counts.total()
    summary = (
        f"{out}: {len(lexicon):,} units of {mean_phones:.1f} phones on average; "
        f"they give {covered / len(weights):.1%} of the {len(weights):,} words their own pronunciation"
    )

    if whole_words:
        listed = read_counts(whole_words, language)
        kept = sorted(listed.keys() & word_lexicon.lexicon.keys())
        if not kept:
            raise UserError(f"{dictionary} has none of the words of {whole_words}")
        for word in kept:
            token = as_token(word)
            lexicon[token] = list(dict.fromkeys(word_lexicon.lexicon[word] + lexicon.get(token, [])))
        write_lines(out / "whole_words.txt", kept)
        summary += f"; {len(kept):,} of the {len(listed):,} listed words are entries too"
    write_lines(
        out / "lexicon.txt", (" ".join([unit, *phones]) for unit in sorted(lexicon) for phones in lexicon[unit])
    )
    write_table(out / "units.txt", unit_counts)
    write_table(out / "word2units.txt", {word: " ".join(pieces) for word, pieces in found.table.items()})
    write_versioned(out / INVENTORY_FILE, INVENTORY_FORMAT, {"method": method, "mean_phones": round(mean_phones, 3)})
    copy_model(segmenter, out / SEGMENTER)
    copy_model(dictionary, out / DICTIONARY)
    return summary


if __name__ == "__main__":
    units.main()
