"""A pretrained Kaldi x-vector extractor, with its own features and VAD."""

import re
import shutil
from pathlib import Path

lazy import kaldi_native_io
lazy import numpy as np

from utils.datadir import read_table
from utils.errors import UserError
from utils.files import numbered_lines, write_lines
from utils.jobs import output_of, q
from utils.python_job import job_argument, python_job
lazy from steps.acoustics.extract import audio_of_copies
lazy from steps.acoustics.filter_bank import SAMPLE_SCALE
lazy from utils.data.perturbation import originals_of

PARAMETERS = "final.raw"
FRONT_ENDS = ("mfcc", "fbank")
CHUNK_SIZES = {"min_chunk_size": 25, "max_chunk_size": 10000}


def _find(source: Path, *names: str) -> Path:
    """Kaldi's published models keep the network under exp/ and its settings under conf/."""
    for name in names:
        if len(found := sorted(source.rglob(name))) > 1:
            raise UserError(f"{source} holds more than one {name}: {' '.join(map(str, found))}")
        if found:
            return found[0]
    raise UserError(f"{source} has no {' or '.join(names)}; docs/speaker-vectors.md lists what an extractor needs")


def import_extractor(source: Path, out: Path) -> None:
    network = _find(source, PARAMETERS)
    for path in (_find(source, *(f"{name}.conf" for name in FRONT_ENDS)), _find(source, "vad.conf")):
        write_lines(out / path.name, (line for _, line in numbered_lines(path)))
    for name, default in CHUNK_SIZES.items():
        given = network.with_name(name)
        size = "".join(line.strip() for _, line in numbered_lines(given)) if given.exists() else str(default)
        if not re.fullmatch(r"-?\d+", size):
            raise UserError(f"{given} must hold a number of frames")
        write_lines(out / name, [size])
    # extract.config moves the output from the speaker softmax to the vector's layer.
    if (config := network.with_name("extract.config")).exists():
        output_of(f"nnet3-copy --nnet-config={q(config)} {q(network)} {q(out / PARAMETERS)}")
    elif re.search(r"^output-node.*softmax", output_of(f"nnet3-info {q(network)}"), re.MULTILINE):
        raise UserError(f"{network} ends in its speaker softmax, and there is no extract.config beside it")
    else:
        shutil.copyfile(network, out / PARAMETERS)


def raw_vectors_script(extractor: Path, data: Path, utterances: Path, use_gpu: bool) -> str:
    front_end = next(name for name in FRONT_ENDS if (extractor / f"{name}.conf").exists())
    settings = re.sub("#.*", "", (extractor / f"{front_end}.conf").read_text())
    rate = ["16000", *re.findall(r"--sample[-_]frequency=(\d+)", settings)][-1]
    model, archive = q(extractor), job_argument(f"{utterances}.raw")
    return f"""
        {python_job(_write_audio, data, utterances, int(rate))} |
            compute-{front_end}-feats --config={model}/{front_end}.conf ark:- ark:{archive}.feats
        compute-vad --config={model}/vad.conf ark:{archive}.feats ark:{archive}.vad
        apply-cmvn-sliding --norm-vars=false --center=true --cmn-window=300 ark:{archive}.feats ark:- |
            {python_job(_keep_voiced, Path(f"{utterances}.raw.vad"))} > {archive}.voiced
        : > {archive}
        if [ -s {archive}.voiced ]; then
            nnet3-xvector-compute --use-gpu={"yes" if use_gpu else "no"} --cache-capacity=64 \\
                --min-chunk-size=$(cat {model}/min_chunk_size) --chunk-size=$(cat {model}/max_chunk_size) \\
                {model}/{PARAMETERS} ark:{archive}.voiced ark:{archive}
        fi
        rm {archive}.feats {archive}.vad {archive}.voiced
    """


def _write_audio(data: Path, utterances: Path, rate: int) -> None:
    wanted = read_table(utterances)
    originals = sorted(set(originals_of(data, wanted).values()))
    with kaldi_native_io.WaveWriter("ark:-") as writer:
        for name, audio in audio_of_copies(data, rate, originals):
            if name in wanted:
                # Padded so that the shortest clip has a frame.
                samples = np.pad(audio * SAMPLE_SCALE, (0, max(0, rate // 10 - len(audio))))
                writer.write(name, kaldi_native_io.WaveData(sample_freq=rate, data=samples[None]))


def _keep_voiced(decisions: Path) -> None:
    """As select-voiced-frames, which however fails on a job with no speech at all."""
    with (
        kaldi_native_io.SequentialFloatMatrixReader("ark:-") as reader,
        kaldi_native_io.SequentialFloatVectorReader(f"ark:{decisions}") as vad,
        kaldi_native_io.FloatMatrixWriter("ark:-") as writer,
    ):
        for (name, features), (_, is_speech) in zip(reader, vad, strict=True):
            if is_speech.any():
                writer.write(name, features[is_speech > 0])
