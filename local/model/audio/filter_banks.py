"""A batch of segments as a data directory with filter banks, made as `steps/features.py --like` makes them."""

from collections import defaultdict
from pathlib import Path

import soxr

from local.model.audio.recordings import SegmentAudio
from steps.acoustics.extract import write_features
from steps.acoustics.settings import FeatureSettings
from steps.acoustics.training_sound import TrainingSound
from utils.audio import Samples
from utils.datadir import merge_tables, write_table, write_tables
from utils.media.encoding import as_wav


def write_filter_banks(
    clips: SegmentAudio, rate: int, settings: FeatureSettings, sound: TrainingSound, data: Path
) -> dict[str, Samples]:
    """Each channel of a recording is a speaker. Returns the audio by key, at the level that the networks hear."""
    speakers = {segment.key: f"{segment.recording.number:09d}-{segment.channel or 0}" for segment in clips}
    durations = {segment.key: f"{segment.end - segment.start:.4f}" for segment in clips}
    write_tables(data, {"utt2spk": speakers, "utt2dur": durations})
    settings.save(data)
    by_speaker: dict[str, dict[str, Samples]] = defaultdict(dict)
    for segment, samples in clips.items():
        by_speaker[speakers[segment.key]][segment.key] = samples
    levelled = [sound.levelled(audio, rate) for audio in by_speaker.values()]
    at_rate = (
        {key: x if rate == settings.rate else soxr.resample(x, rate, settings.rate) for key, x in audio.items()}
        for audio in levelled
    )
    # An encoder's features are sought beside this folder.
    (data / "feats").mkdir()
    write_features(at_rate, speakers, settings, sound, f"{data}/feats/", f"{data}/unsorted.")
    for table in ("feats.scp", "vad.scp", "utt2num_frames", "utt2speech_frames"):
        merge_tables([data / f"unsorted.{table}"], data / table)
    return dict(sorted(each for audio in levelled for each in audio.items()))


def write_audio(audio: dict[str, Samples], rate: int, data: Path) -> list[Path]:
    """For a step that reads wav.scp."""
    files = {key: data / f"{key}.wav" for key in audio}
    for key, path in files.items():
        path.write_bytes(as_wav(audio[key], rate))
    write_table(data / "wav.scp", files)
    return list(files.values())
