"""Small corpora's files, written as their programs write them."""

import os
from pathlib import Path

import numpy as np
import soundfile


def clip(name, seconds=1.0):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(os.fsencode(name), np.linspace(0, 0.5, round(8000 * seconds)), 8000, format="WAV")


def problems():
    return Path("data/problems.txt").read_text()


def eaf(*tiers, media='MEDIA_URL="file:///C:/Users/x/talk.wav"'):
    """A tier is its attributes, then annotations: (id, start, end, text), or (id, parent, text[, previous])."""
    slots, body = {}, ""
    for attributes, *annotations in tiers:
        body += f"<TIER {attributes}>\n"
        for name, first, *rest in annotations:
            if len(rest) == 2 and (isinstance(first, int) or first.startswith("?")):
                start, end = (slots.setdefault(time, f"ts{len(slots) + 1}") for time in (first, rest[0]))
                tag, links, text = "ALIGNABLE_ANNOTATION", f'TIME_SLOT_REF1="{start}" TIME_SLOT_REF2="{end}"', rest[1]
            else:
                tag, links, text = "REF_ANNOTATION", f'ANNOTATION_REF="{first}"', rest[0]
                links += "".join(f' PREVIOUS_ANNOTATION="{previous}"' for previous in rest[1:])
            value = f"<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE>"
            body += f'<ANNOTATION><{tag} ANNOTATION_ID="{name}" {links}>{value}</{tag}></ANNOTATION>\n'
        body += "</TIER>\n"
    order = "".join(
        f'<TIME_SLOT TIME_SLOT_ID="{slot}"' + f' TIME_VALUE="{time}"' * isinstance(time, int) + "/>"
        for time, slot in slots.items()
    )
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<ANNOTATION_DOCUMENT VERSION="3.0"><LICENSE>CC0</LICENSE>\n'
        f"<HEADER><MEDIA_DESCRIPTOR {media}/></HEADER>\n<TIME_ORDER>{order}</TIME_ORDER>\n{body}"
        "</ANNOTATION_DOCUMENT>\n"
    )


def textgrid(tiers, short=False):
    lines = [("xmin = ", 0), ("xmax = ", 9), ("tiers? ", "<exists>"), ("size = ", len(tiers)), ("item []:", "")]
    for number, (name, intervals) in enumerate(tiers.items(), 1):
        lines += [(f"item [{number}]:", ""), ("class = ", '"IntervalTier"'), ("name = ", f'"{name}"')]
        lines += [("xmin = ", 0), ("xmax = ", 9), ("intervals: size = ", len(intervals))]
        for index, (start, end, text) in enumerate(intervals, 1):
            quoted = '"' + text.replace('"', '""') + '"'
            lines += [(f"intervals [{index}]:", ""), ("xmin = ", start), ("xmax = ", end), ("text = ", quoted)]
    body = (f"{value}" if short else f"{key}{value} " for key, value in lines if value != "" or not short)
    return 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n' + "\n".join(body)
