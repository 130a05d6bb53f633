"""Praat's TextGrids, in the long and the short text form."""

import re
from pathlib import Path

lazy from praatio.utilities.errors import PraatioException
lazy from praatio.utilities.textgrid_io import parseTextgridStr

from local.corpora.sources.whole_files import read_unicode
from local.corpora.timed.tiers import Annotation, Tier, TimedTranscript
from utils.errors import UserError

# A tier's class, name, start, end and number of intervals.
_TIER_HEAD = re.compile(r'"IntervalTier"[^"]*+"(?:[^"]|"")*+"(?:\D*+\S++){2}\D*+(\d+)')


def read_textgrid(path: Path) -> TimedTranscript:
    """Tiers of points hold no stretch of speech, and are left out."""
    text = read_unicode(path)
    if not text.lstrip().startswith('File type = "ooTextFile'):
        raise UserError(f'{path} is not a TextGrid in text form: in Praat, use "Save as text file"')
    try:
        # praatio loses a last line that has no end.
        found = [tier for tier in parseTextgridStr(f"{text}\n", True)["tiers"] if tier["class"] == "IntervalTier"]
        tiers = [
            Tier(tier["name"], [Annotation(float(start), float(end), label) for start, end, label in tier["entries"]])
            for tier in found
        ]
    except PraatioException, LookupError, ValueError:
        raise UserError(f"{path}: the TextGrid is damaged or cut short: Praat will show where") from None
    for tier, size in zip(found, map(int, _TIER_HEAD.findall(text)), strict=False):
        if len(tier["entries"]) < size:
            raise UserError(f"{path} is cut short: tier {tier['name']} has {len(tier['entries'])} of {size} intervals")
    return TimedTranscript(path, tiers)
