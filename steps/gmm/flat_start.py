#!/usr/bin/env python3
from collections.abc import Collection, Iterator
from pathlib import Path

lazy import kaldi_native_io
lazy import numpy as np

from steps.data.split import Split, Utterances
from steps.gmm.model import frontend
from steps.gmm.model.viterbi_training import Estimation, hours_of, training_sample
from steps.lang.formats.symbols import SILENCE_PHONE, read_phones, read_symbols
from utils.datadir import TranscribedData, read_table
from utils.errors import UserError
from utils.files import numbered_lines
from utils.jobs import Jobs, output_of, q
from utils.python_job import python_job
from utils.step import LOCAL, Cmd, JobCount, Output, scratch, step
from utils.words import SILENCE
lazy from steps.gmm.model.baum_welch import SILENCE_ROW, STATES, state_chain, state_row, train_gaussians
lazy from utils.arrays import Floats

SAMPLE_HOURS = 0.7
ITERATIONS = 10
REALIGN_AT = {1, 4, 8}
GAUSSIANS_PER_PHONE = 12
SHORTEST_SILENCE, LONGEST_SILENCE = 10, 150  # frames
# Weak consonants at the edges fall below the speech threshold.
FRAMES_BEFORE, FRAMES_AFTER = 5, 12
MOST_FRAMES = 1_000_000  # they are held in memory, and monophones need no more
EDGE_FRAMES = 30  # silence next to the speech is the kind that must be told from it


def speech_spans(data: Path, utterances: Collection[str]) -> Iterator[tuple[str, range]]:
    """The frames from the first speech to the last, going by vad.scp. Silent utterances are left out."""
    with kaldi_native_io.RandomAccessFloatVectorReader(f"scp:{data}/vad.scp") as reader:
        for utterance in sorted(utterances):
            if len(speech := np.flatnonzero(vad := reader[utterance])):
                yield utterance, range(max(0, speech[0] - FRAMES_BEFORE), min(len(vad), speech[-1] + 1 + FRAMES_AFTER))


def cut_at_speech(data: Path, whole: Utterances, silence_word: int) -> Utterances:
    """Cut each utterance into its speech, which gets the transcript, and the silence at either side.

    Spread evenly over a clip with a long tail or padding, the last phone would learn the tail and silence would
    learn a word, and training never recovers from that.
    """
    pieces = Utterances({}, {}, {}, {})
    for utterance, span in speech_spans(data, whole.frames):
        before, after = range(span.start)[-LONGEST_SILENCE:], range(span.stop, whole.frames[utterance])
        for part, frames in (("before", before), ("speech", span), ("after", after[:LONGEST_SILENCE])):
            if len(frames) >= SHORTEST_SILENCE:
                piece = f"{utterance}-{part}"
                pieces.frames[piece] = len(frames)
                pieces.features[piece] = f"{whole.features[utterance]}[{frames[0]}:{frames[-1]}]"
                pieces.speakers[piece] = whole.speakers[utterance]
                pieces.text[piece] = whole.text[utterance] if part == "speech" else str(silence_word)
    return pieces


def _pronunciations(lang: Path) -> dict[str, list[int]]:
    silence = read_phones(lang)[SILENCE_PHONE]
    entries = (line.split() for _, line in numbered_lines(lang / "phones/align_lexicon.int"))
    return {word: [int(phone) for phone in phones if int(phone) != silence] for word, _, *phones in entries}


def _read_pieces(lang: Path, split: Split) -> tuple[list[tuple[Floats, np.ndarray]], Floats]:
    pronunciations = _pronunciations(lang)
    speech, silence, frames = [], [], 0
    for archive, transcripts in zip(split.files("feats"), split.files("text.int"), strict=True):
        text, limit = read_table(transcripts), frames + MOST_FRAMES // split.nj
        with kaldi_native_io.SequentialFloatMatrixReader(f"ark:{archive}") as reader:
            for piece, features in reader:
                words = [pronunciations[word] for word in text[piece].split() if pronunciations[word]]
                if not words:
                    edge = features[-EDGE_FRAMES:] if piece.endswith("-before") else features[:EDGE_FRAMES]
                    silence.append(edge.copy())
                elif frames < limit:
                    speech.append((features.copy(), state_chain(words)))
                    frames += len(features)
    if not speech:
        raise UserError("no transcript has a word")
    return speech, np.concatenate([speech[0][0][:0], *silence])


def baum_welch_job(lang: Path, pieces: Path, nj: int, model: Path) -> None:
    """Replace the Gaussians of `model`, a fresh one from gmm-init-mono."""
    phones = read_phones(lang)
    gaussians = train_gaussians(*_read_pieces(lang, Split(pieces, nj)), max(phones.values()) + 1)
    transitions = output_of(f"copy-transition-model --binary=false {q(model)} -")
    # Each line of <Triples> is a phone, one of its states, and that state's pdf.
    triples = np.array(transitions.partition("<Triples>")[2].partition("</Triples>")[0].split()[1:], int).reshape(-1, 3)
    rows = {
        pdf: SILENCE_ROW if phone == phones[SILENCE_PHONE] else state_row(phone, min(state, STATES - 1))
        for phone, state, pdf in triples
    }
    output_of(f"gmm-copy - {q(model)}", transitions + gaussians.kaldi_text([rows[pdf] for pdf in sorted(rows)]))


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
        {python_job(baum_welch_job, lang, split.folder, split.nj, out / "final.mdl")}""",
    )
    jobs.run("graphs", estimation.compile_graphs(), split.nj)
    phones = len(read_phones(lang))
    fit = estimation.run(ITERATIONS, (4 * phones, GAUSSIANS_PER_PHONE * phones), REALIGN_AT)
    return f"  monophones on {hours_of(sample):.2f} h: {fit}"


if __name__ == "__main__":
    flat_start.main()
