"""Each limit of docs/limits.md: a file far past it is refused by a command that has little time and memory."""

import gzip
import os
import re
import struct
import subprocess

import pytest

from utils.files import MAX_LINE_CHARACTERS, ROOT, numbered_lines

CAPS = "ulimit -t 10 -d 400000"  # seconds of CPU, and kilobytes
LAUGHS = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
TEXT = "steps/lm/text.py --lang cs --format {} input out"
KEYWORDS = "local/kws/score.py --ecf ecf --rttm rttm --kwlist input hits"
IMPORT = "local/import_corpus.py --lang cs --role {} input out"


def padded(path, start, size):
    """The zeros after the start take no room on the disk."""
    path.write_bytes(start)
    os.truncate(path, size)


def bomb(start):
    """Two gigabytes, once unpacked."""
    return gzip.compress(start) + gzip.compress(b"a" * (1 << 20)) * 2048


def a_day_of_audio(path, table):
    size = 24 * 3600 * 2 * 16000
    header = struct.pack(
        "<4sI8sIHHIIHH4sI", b"RIFF", size + 36, b"WAVEfmt ", 16, 1, 1, 16000, 32000, 2, 16, b"data", size
    )
    padded(path.with_name("day.wav"), header, len(header) + size)
    path.write_text(table)


def language_file(path):
    (path.parent / "conf/lang").mkdir(parents=True)
    padded(path.parent / "conf/lang/cs.toml", b"", 20 << 20)
    path.write_text("ano")


CASES = {
    "line": (lambda p: padded(p, b"a" * (2 << 20), 4 << 30), TEXT.format("text"), "input:1: the line is longer than"),
    "entry": ("to 1\n" + "a," * 400_000 + "a", TEXT.format("counts"), "input:2: the entry is longer than 2,000"),
    "dictionary": (
        "ano\t" + '"a' * 400_000,
        "steps/lexicon/words.py --lang cs --dictionary input hits out",
        "input:1: the entry is longer than 10,000",
    ),
    "settings": (language_file, TEXT.format("text"), "larger than 10 MiB"),
    "arpa line": (
        lambda p: p.with_suffix(".gz").write_bytes(bomb(b"\\data\\\n")),
        "steps/lm/import_arpa.py input.gz out",
        "input.gz:2: the line is longer than",
    ),
    "manifest": (
        lambda p: p.with_suffix(".json.gz").write_bytes(bomb(b"")),
        IMPORT.format("test").replace("input", "input.json.gz"),
        "larger than 256 MiB",
    ),
    "wiki page": (lambda p: p.write_bytes(bomb(b"<mediawiki><page>")), TEXT.format("wikipedia"), "page of over 64 MiB"),
    "wiki entities": (f"<!DOCTYPE m [{LAUGHS}]><mediawiki>&e10;</mediawiki>", TEXT.format("wikipedia"), "DOCTYPE"),
    "xml size": (lambda p: padded(p, b"<kwlist>", 3 << 30), KEYWORDS, "larger than 2 GiB"),
    "xml entities": (f'<!DOCTYPE k [{LAUGHS}]><kwlist><kw kwid="&e10;"/></kwlist>', KEYWORDS, "DOCTYPE|entity"),
    "xml depth": ("<kwlist>" + "<kw>" * 100_000, KEYWORDS, "input:1: not well-formed XML"),
    "keyword length": ("ano\n" + "ne " * 300_000, KEYWORDS, "input:2: .* 200 characters"),
    "keyword count": ("\n".join(map(str, range(100_001))), KEYWORDS, "more than 100,000 keywords"),
    "scored words": ("a" + " ne" * 300_000, "steps/score.py --lang cs input input out", "past the limit of 10,000"),
    "training utterance": (
        lambda p: a_day_of_audio(p, "audio,text,start,end\nday.wav,ano,0,301"),
        IMPORT.format("train"),
        "longer than 5 minutes.*\n.*input:2",
    ),
    "test utterance": (
        lambda p: a_day_of_audio(p, "audio,text\nday.wav,ano"),
        IMPORT.format("test"),
        r"longer than 60 minutes.*\n.*input:2: day \(24.0 h\)",
    ),
}


def run_capped(command, folder):
    script = f'{CAPS}; exec "$0"/{command}'
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    return subprocess.run(
        ["bash", "-c", script, ROOT], cwd=folder, env=os.environ | threads, capture_output=True, text=True
    )


@pytest.mark.parametrize("name", CASES)
def test_past_a_limit_comes_a_quick_refusal(name, tmp_path):
    content, command, message = CASES[name]
    (tmp_path / "ecf").write_text("<ecf/>")
    (tmp_path / "rttm").touch()
    (tmp_path / "hits").write_text("ano\n")
    if callable(content):
        content(tmp_path / "input")
    else:
        (tmp_path / "input").write_text(content)
    done = run_capped(command, tmp_path)
    assert done.returncode == 1
    assert re.search(message, done.stderr), done.stderr[-500:]


def test_a_long_recording_is_imported_in_segments(tmp_path):
    a_day_of_audio(tmp_path / "input", "id,audio,text,start,end\na,day.wav,ano,23:55:00,24:00:00")
    done = run_capped(IMPORT.format("train"), tmp_path)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "out/segments").read_text() == "a day 86100.0000 86400.0000\n"


def test_a_line_at_the_limit_is_read(tmp_path):
    (tmp_path / "input").write_text("a" * MAX_LINE_CHARACTERS + "\r\nb")
    assert [(number, len(line)) for number, line in numbered_lines(tmp_path / "input")] == [
        (1, MAX_LINE_CHARACTERS),
        (2, 1),
    ]
