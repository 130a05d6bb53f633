"""Praat's TextGrids, in the long and the short text form."""

import re
from pathlib import Path

lazy from praatio.utilities.errors import PraatioException
lazy from praatio.utilities.textgrid_io import parseTextgridStr

from local.corpora.sources.whole_files import read_unicode
from local.corpora.timed.tiers import Annotation, Tier, TimedTranscript
from utils.errors import UserError

# All that counts in either form: texts in quotes, and flags and numbers that stand alone.
_VALUE = re.compile(r'"(?:[^"]|"")*+"|(?<![^\s=])(?:<exists>|-?\.?\d[-+.\deE]*)(?!\S)')
# A tier's class, name, start, end and number of intervals.
_TIER_HEAD = re.compile(r'"IntervalTier"\n"(?:[^"]|"")*+"\n.*\n.*\n(.*)')


def read_textgrid(path: Path) -> TimedTranscript:
    """Tiers of points hold no stretch of speech, and are left out."""
    text = read_unicode(path)
    if not text.lstrip().startswith('File type = "ooTextFile'):
        raise UserError(f'{path} is not a TextGrid in text form: in Praat, use "Save as text file"')
    try:
        # In the long form praatio misreads negative times and exponents, so it is given the short one.
        values = [value if value[0] in '"<' else f"{float(value):.9f}" for value in _VALUE.findall(text)]
        text = "\n".join(['"ooTextFile short"', "", *values[1:], ""])
        found = [tier for tier in parseTextgridStr(text, True)["tiers"] if tier["class"] == "IntervalTier"]
        tiers = [
            Tier(tier["name"], [Annotation(float(start), float(end), label) for start, end, label in tier["entries"]])
            for tier in found
        ]
    except PraatioException, LookupError, ValueError:
        raise UserError(f"{path}: the TextGrid is damaged or cut short: Praat will show where") from None
    for tier, size in zip(found, map(float, _TIER_HEAD.findall(text)), strict=False):
        if (count := len(tier["entries"])) < size:
            raise UserError(f"{path} is cut short: tier {tier['name']} has {count} of {size:g} intervals")
    return TimedTranscript(path, tiers)
