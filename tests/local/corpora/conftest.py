from pathlib import Path

import pytest

from local.import_corpus import import_corpus
from tests.local.corpora.files import clip
from utils.datadir import read_durations, read_optional_table, read_table


@pytest.fixture
def imported(tmp_path, monkeypatch):
    """Imports a SOURCE from files under in/, and gives each utterance's file, start, end, speaker and text."""
    monkeypatch.chdir(tmp_path)

    def run(files, source="", data=Path("data"), **options):
        for name, content in files.items():
            path = Path("in", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, int):
                clip(path, content)
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        import_corpus(Path("in", source), data, lang="cs", **options)
        audio, speakers = read_table(data / "wav.scp"), read_table(data / "utt2spk")
        texts, segments = read_optional_table(data / "text"), read_optional_table(data / "segments")
        found = []
        for name, seconds in read_durations(data).items():
            recording, start, end = segments.get(name, f"{name} 0 {seconds}").split()
            found.append((Path(audio[recording]).name, float(start), float(end), speakers[name], texts.get(name)))
        return sorted(found)

    return run
