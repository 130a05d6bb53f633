from types import SimpleNamespace

import pytest

from local.kws.index import index
from local.kws.prepare import prepare
from tests.local.kws.toy_speech import LANG, ToySpeech, as_phones, as_word


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """A word and a phone system, and for a dev and a test set their lattices, indexes, frames and references."""
    speech = ToySpeech(tmp_path_factory.mktemp("toy"))
    systems = {"word": speech.graph("word", as_word, 2), "phone": speech.graph("phone", as_phones, 3)}
    sets = {}
    for name, size in (("dev", 60), ("test", 30)):
        recordings, task = speech.record(name, [speech.sentence() for _ in range(size)]), speech.folder / f"{name}.task"
        prepare(
            speech.train, recordings.data, task, lang=LANG, alignment=recordings.alignment, unsaid_from=[speech.train]
        )
        decodes = {kind: speech.decode(recordings, system, lattice_beam=4, nj=2) for kind, system in systems.items()}
        indexes = {kind: system / f"index_{name}" for kind, system in systems.items()}
        for kind, system in systems.items():
            index(recordings.data, decodes[kind].folder, indexes[kind], lm=system / "lm")
        frames = speech.frames(recordings)
        sets[name] = SimpleNamespace(recordings=recordings, task=task, decodes=decodes, indexes=indexes, frames=frames)
    return SimpleNamespace(speech=speech, **sets)
