import random

import pytest

STEMS = [
    "hrad",
    "vlak",
    "most",
    "strom",
    "zub",
    "dub",
    "list",
    "pán",
    "sýr",
    "chleb",
    "kout",
    "nos",
    "plot",
    "rok",
    "stan",
    "brod",
    "dým",
    "prach",
    "kruh",
    "mlýn",
]
PREFIXES = ["", "", "po", "za", "před"]
SUFFIXES = [(), ("y",), ("em",), ("ov", "ý"), ("ov", "ého"), ("ík",), ("ík", "em")]


@pytest.fixture(scope="session")
def gold():
    """Made-up words with Czech spelling and regular morphs: a training part, and a part that nothing has seen."""
    words = sorted({(*filter(None, [prefix]), stem, *end) for prefix in PREFIXES for stem in STEMS for end in SUFFIXES})
    random.Random(0).shuffle(words)
    return words[:400], words[400:]


@pytest.fixture(scope="session")
def gold_file(gold, tmp_path_factory):
    path = tmp_path_factory.mktemp("gold") / "train.tsv"
    path.write_text("".join(f"{''.join(morphs)}\t{' @@'.join(morphs)}\n" for morphs in gold[0]))
    return path
