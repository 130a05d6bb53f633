#!/usr/bin/env python3
from pathlib import Path

from steps.acoustics.settings import require_same_features
from steps.data.split import read_frame_counts
from steps.speaker.vectors import ivector, xvector
from steps.speaker.vectors.folder import Extractor
from utils.datadir import FeatureData, merge_tables, read_table, split_evenly, write_table
from utils.errors import UserError
from utils.files import require_space, write_lines
from utils.jobs import Jobs, job_count
from utils.python_job import JOB, python_job
from utils.step import LOCAL, Cmd, JobCount, Output, scratch, step


@step()
def extract_vectors(
    extractor: Path,
    data: FeatureData,
    out: Output,
    *,
    carry_over: int = 2,
    use_gpu: bool = False,
    nj: JobCount = None,
    cmd: Cmd = LOCAL,
) -> None:
    """Write every utterance's speaker vectors as Kaldi's online i-vectors: ivector_online.scp and ivector_period.

    extractor: from steps/speaker/train.py
    carry_over: how many utterances of a speaker share one running i-vector estimate
    use_gpu: for x-vectors
    """
    model = Extractor.load(extractor)
    if not model.is_pretrained:
        require_same_features(data, extractor)
    if carry_over < 1:
        raise UserError(f"--carry-over must be 1 or more, not {carry_over}")
    if "," in str(out):
        raise UserError(f"Kaldi can't write archives to a path with a comma: {out}")
    frames = read_frame_counts(data)
    require_space(out, sum(count // model.period + 9 for count in frames.values()) * model.dim, "the speaker vectors")

    is_ivector = model.kind == "ivector"
    groups = ivector.speaker_groups(read_table(data / "utt2spk"), carry_over if is_ivector else 1)
    nj = job_count(nj, len(groups))
    sizes = {name: sum(frames[utterance] for utterance in group) for name, group in groups.items()}
    for job, names in enumerate(split_evenly(sizes, nj), 1):
        write_table(scratch() / str(job), {name: " ".join(groups[name]) for name in names})
    part = scratch() / JOB
    target = f"ark,scp:{out}/ivector_online.{JOB}.ark,{part}.scp"
    if is_ivector:
        script = ivector.extraction_script(extractor, data, part, model.period, target)
    else:
        script = f"""
            {xvector.raw_vectors_script(extractor, model.is_pretrained, data, part, use_gpu)}
            {python_job(xvector.write_online, extractor, data, part, target)}
        """
    Jobs(cmd, out).run("extract", script, nj, gpus=int(use_gpu and not is_ivector))

    merge_tables((scratch() / f"{job}.scp" for job in range(1, nj + 1)), out / "ivector_online.scp")
    write_lines(out / "ivector_period", [model.period])
    model.save(out)


if __name__ == "__main__":
    extract_vectors.main()
