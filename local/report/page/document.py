"""The page as a whole. It is made inside a work directory, from whatever the stages have left there."""

import base64
import hashlib
from pathlib import Path

from local.report.page import curves, overview
from local.report.page.errors import aligned_errors
from local.report.page.hits import keyword_hits
from local.report.page.markup import Content, Html, joined, note, tabs, tag
from local.report.page.result_table import ResultTable


def document(figures: ResultTable, markdown: str, title: str, clips: int) -> Html:
    share = clips // (2 * max(1, len(figures.languages)))
    labels = {lang: figures.label(lang) for lang in figures.languages}
    contents: dict[str, Content] = {
        "Summary": overview.summary(figures),
        "Training": curves.training_curves(),
        "Language ID": curves.confusion_tables(figures),
        "Keyword search": curves.det_curves(figures),
        "Term detection": curves.precision_recall_curves(figures),
        "Hits": tabs({label: keyword_hits(figures, lang, share) for lang, label in labels.items()}),
        "Errors": tabs({label: aligned_errors(figures, lang, share) for lang, label in labels.items()}),
        "All results": overview.result_tables(markdown),
        "Time": overview.stage_times(figures),
    }
    sections = {name: content for name, parts in contents.items() if (content := joined(parts))}
    anchors = {name: name.lower().replace(" ", "-") for name in sections}
    style, script = (Path(__file__).with_name(name).read_text(encoding="utf-8") for name in ("style.css", "page.js"))
    # The browser fetches nothing, and runs no script but this one.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; media-src data:; script-src 'sha256-{digest}'"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{title}: polyspot report"),
        tag("style", Html(style)),
    )
    links = (tag("a", name, href=f"#{anchor}") for name, anchor in anchors.items())
    held = "audio and transcripts" if share else "some transcripts, but no audio,"
    body = tag(
        "body",
        tag("header", tag("h1", title, " ", tag("small", "polyspot report")), tag("nav", links)),
        tag("main", (tag("section", tag("h2", name), part, id=anchors[name]) for name, part in sections.items())),
        tag("footer", note(f"This file holds {held} of the corpus: share it only as the corpus's licence allows.")),
        tag("script", Html(script)),
    )
    return Html("<!DOCTYPE html>" + tag("html", head, body, lang="en"))
