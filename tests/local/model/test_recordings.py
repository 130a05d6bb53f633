from local.model.recordings import batches, find_recordings


def test_a_folder_without_audio_is_named(tmp_path):
    (tmp_path / "notes.txt").touch()
    (recording,) = find_recordings([tmp_path])
    assert not any(batches([recording], 16000))
    assert recording.problems == [f"{tmp_path} is a folder with no audio in it"]


def test_every_file_of_a_folder_is_used_or_named(tmp_path):
    for name in ("a.WAV", "b.3gp", "c.mkv", "d.rec", "._a.WAV"):
        (tmp_path / name).touch()
    notes = []
    assert [recording.name for recording in find_recordings([tmp_path], note=notes.append)] == ["a", "b", "c"]
    assert [note.partition(":")[0] for note in notes] == [str(tmp_path / "d.rec")]
