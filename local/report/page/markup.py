"""HTML in which text stays text: whatever `tag` did not make is escaped."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

VOID_TAGS = {"link", "meta"}


class Html(str):
    """Finished markup."""


Content = str | Iterable["Content"]


def joined(*contents: Content) -> Html:
    return Html(
        "".join(c if isinstance(c, Html) else escape(c) if isinstance(c, str) else joined(*c) for c in contents)
    )


def tag(selector: str, /, *contents: Content, **attributes: object) -> Html:
    """`selector` is a name with classes, as in `td.number`. An attribute's underscores stand for hyphens."""
    name, *classes = selector.split(".")
    if any(classes):
        attributes["class"] = " ".join(filter(None, classes))
    listed = "".join(f' {key.replace("_", "-")}="{escape(str(value))}"' for key, value in attributes.items())
    return Html(f"<{name}{listed}>" + ("" if name in VOID_TAGS else f"{joined(*contents)}</{name}>"))


def note(*contents: Content) -> Html:
    return tag("p.note", *contents)


def table(selector: str, header: Iterable[Content], rows: Iterable[Html]) -> Html:
    head = tag("thead", tag("tr", (tag("th", cell, scope="col") for cell in header)))
    return tag("div.scrolls", tag(selector, head, tag("tbody", rows)))


def tabs(panels: Mapping[str, Content]) -> Html:
    """page.js shows one panel at a time. Without it, and on paper, they follow each other."""
    shown = {name: content for name, panel in panels.items() if (content := joined(panel))}
    if not shown:
        return Html()
    buttons = tag("div.tab-names", (tag("button", name, type="button") for name in shown))
    return tag("div.tabs", buttons, (tag("div.panel", tag("h3", name), panel) for name, panel in shown.items()))


def spread[T](items: Sequence[T], count: int) -> list[T]:
    """At most `count` items, evenly spaced, so that a sample of a sorted list is as good and as bad as the whole."""
    count = min(count, len(items))
    return [items[(2 * index + 1) * len(items) // (2 * count)] for index in range(count)]
