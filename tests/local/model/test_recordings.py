from local.model.recordings import batches, find_recordings


def test_a_folder_without_audio_is_named(tmp_path, capsys):
    (tmp_path / "notes.txt").touch()
    (recording,) = find_recordings([tmp_path])
    assert not any(batches([recording], 16000))
    assert recording.has_failed
    assert "is a folder with no audio" in capsys.readouterr().err
