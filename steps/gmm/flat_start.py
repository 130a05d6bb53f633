#!/usr/bin/env python3
from pathlib import Path

from steps.data.split import Split, Utterances
from steps.gmm.model import frontend
from steps.gmm.model.viterbi_training import Estimation, hours_of, training_sample
from steps.lang.formats.symbols import read_phones, read_symbols
from utils.datadir import TranscribedData
from utils.errors import UserError
from utils.jobs import Jobs, q
from utils.step import LOCAL, Cmd, JobCount, Output, scratch, step
from utils.words import SILENCE
lazy from steps.gmm.speech_spans import speech_spans

SAMPLE_HOURS = 0.7
ITERATIONS = 10
REALIGN_AT = {1, 4, 8}
GAUSSIANS_PER_PHONE = 12
SHORTEST_SILENCE, LONGEST_SILENCE = 10, 150  # frames


def cut_at_speech(data: Path, whole: Utterances, silence_word: int) -> Utterances:
    """Cut each utterance into its speech, which gets the transcript, and the silence at either side.

    Spread evenly over a clip with a long tail or padding, the last phone would learn the tail and silence would
    learn a word, and training never recovers from that.
    """
    pieces = Utterances({}, {}, {}, {})
    for utterance, span in speech_spans(data, whole.frames).items():
        before, after = range(span.start)[-LONGEST_SILENCE:], range(span.stop, whole.frames[utterance])
        for part, frames in (("before", before), ("speech", span), ("after", after[:LONGEST_SILENCE])):
            if span and len(frames) >= SHORTEST_SILENCE:
                piece = f"{utterance}-{part}"
                pieces.frames[piece] = len(frames)
                pieces.features[piece] = f"{whole.features[utterance]}[{frames[0]}:{frames[-1]}]"
                pieces.speakers[piece] = whole.speakers[utterance]
                pieces.text[piece] = whole.text[utterance] if part == "speech" else str(silence_word)
    return pieces


@step()
def flat_start(data: TranscribedData, lang: Path, out: Output, *, nj: JobCount = None, cmd: Cmd = LOCAL) -> str:
    """Train monophones from nothing, aligning the words only where there is speech."""
    sample = training_sample(Utterances.load(data, lang), SAMPLE_HOURS, prefer_short=True)
    pieces = cut_at_speech(data, sample, read_symbols(lang / "words.txt")[SILENCE])
    if not pieces.frames:
        raise UserError(f"the audio of {data} is silent")
    frontend.start_model(data, lang, out)
    split, jobs = Split.write(pieces, scratch(), nj), Jobs(cmd, out)
    estimation = Estimation(jobs, split, lang, out, keep_variances=True)
    jobs.run("features", f"{frontend.unadapted_features(data, out, split)} >{split / 'feats'}", split.nj)
    jobs.run(
        "baum_welch",
        f"""gmm-init-mono {q(lang)}/topo {3 * frontend.CEPSTRA} {estimation.mdl} {q(out)}/tree
        python -m steps.gmm.first_model {q(lang)} {q(split.folder)} {split.nj} {estimation.mdl}""",
    )
    jobs.run("graphs", estimation.compile_graphs(), split.nj)
    phones = len(read_phones(lang))
    fit = estimation.run(ITERATIONS, (4 * phones, GAUSSIANS_PER_PHONE * phones), REALIGN_AT)
    return f"  monophones on {hours_of(sample):.2f} h: {fit}"


if __name__ == "__main__":
    flat_start.main()
