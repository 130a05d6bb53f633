"""Text that was copied from a web page or from subtitles."""

import html
import re

_IN_LINE = "a|b|i|u|em|strong|font|span|sub|sup|small|big|mark|c|v|lang"
_BREAKING = "br|p|div|li|ul|ol|h[1-6]|tr|td|th|table|blockquote|body|html"
# What follows the name is attributes, or WebVTT's class or voice. `<a cough>` is somebody's own tag.
_TAG = re.compile(
    rf"</?(?:({_BREAKING})|{_IN_LINE})(?:\s+[\w-]+\s*=[^<>]*|\s*/)?>|<c\.[^<>]*>|<v[ .][^<>]*>", re.IGNORECASE
)
_ENTITY = re.compile(r"&#?\w{1,10};")


def without_html(text: str) -> str:
    """Formatting tags go, and entities become their characters. Other tags, such as <unk> and <s>, stay."""
    if "&" in text:
        text = _ENTITY.sub(lambda found: html.unescape(found[0]), text)
    return _TAG.sub(lambda found: " " if found[1] else "", text) if "<" in text else text
