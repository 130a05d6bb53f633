"""The job of steps/gmm/flat_start.py that gives a new Kaldi model its first Gaussians."""

from pathlib import Path

import kaldi_native_io
import numpy as np

from steps.data.split import Split
from steps.gmm.model.baum_welch import SILENCE, STATES, Gaussians, state_chain, state_row, train_gaussians
from steps.lang.formats.symbols import SILENCE_PHONE, read_phones
from utils.arrays import Floats
from utils.cli import run_command
from utils.datadir import read_table
from utils.errors import UserError
from utils.files import numbered_lines
from utils.jobs import output_of, q

MOST_FRAMES = 1_000_000  # they are held in memory, and monophones need no more
EDGE_FRAMES = 30  # silence next to the speech is the kind that must be told from it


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
                    silence.append(
                        (features[-EDGE_FRAMES:] if piece.endswith("-before") else features[:EDGE_FRAMES]).copy()
                    )
                elif frames < limit:
                    speech.append((features.copy(), state_chain(words)))
                    frames += len(features)
    if not speech:
        raise UserError("no transcript has a word")
    return speech, np.concatenate([speech[0][0][:0], *silence])


def _kaldi_text(model: Gaussians, rows: list[int]) -> str:
    lines = [f"<DIMENSION> {model.means.shape[1]} <NUMPDFS> {len(rows)}"]
    for row in rows:
        precisions = 1 / model.variances[row]
        means, inverses = (" ".join(map(str, values)) for values in (model.means[row] * precisions, precisions))
        lines.append(f"<DiagGMM> <WEIGHTS> [ 1 ] <MEANS_INVVARS> [ {means} ] <INV_VARS> [ {inverses} ] </DiagGMM>")
    return "\n".join(lines) + "\n"


def first_model(lang: Path, pieces: Path, nj: int, model: Path) -> None:
    """Replace the Gaussians of `model`, a fresh one from gmm-init-mono."""
    phones = read_phones(lang)
    gaussians = train_gaussians(*_read_pieces(lang, Split(pieces, nj)), max(phones.values()) + 1)
    transitions = output_of(f"copy-transition-model --binary=false {q(model)} -")
    # Each line of <Triples> is a phone, one of its states, and that state's pdf.
    triples = np.array(transitions.partition("<Triples>")[2].partition("</Triples>")[0].split()[1:], int).reshape(-1, 3)
    rows = {
        pdf: SILENCE if phone == phones[SILENCE_PHONE] else state_row(phone, min(state, STATES - 1))
        for phone, state, pdf in triples
    }
    output_of(f"gmm-copy - {q(model)}", transitions + _kaldi_text(gaussians, [rows[pdf] for pdf in sorted(rows)]))


if __name__ == "__main__":
    run_command(first_model)
