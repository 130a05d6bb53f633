#!/usr/bin/env python3
import random
from pathlib import Path
from typing import Annotated

from utils.data.perturbation import Perturbation
from utils.datadir import AUDIO_TABLES, UTTERANCE_TABLES, read_durations, read_optional_table, write_tables
from utils.errors import UserError
from utils.stamps import Reads
from utils.step import Output, step

LOUDNESS_RANGE = (-2.0, 1.0)  # in doublings of the amplitude


@step()
def perturb(
    data: Annotated[Path, Reads(*AUDIO_TABLES, *UTTERANCE_TABLES)],
    out: Output,
    *,
    speeds: str = "0.9 1.0 1.1",
    telephone_share: float = 0.0,
) -> None:
    """Describe copies of each utterance at other speeds and volumes. steps/features.py makes them, storing no audio.

    speeds: one copy for each; those not at 1.0 get `sp<speed>-` before their id and their speaker
    telephone_share: the share of copies limited to 4 kHz, for a wide-band model that will hear 8 kHz audio
    """
    try:
        factors = sorted({float(speed) for speed in speeds.split()})
    except ValueError:
        factors = []
    if not factors or factors[0] < 0.5 or factors[-1] > 2:
        raise UserError(f"--speeds takes numbers from 0.5 to 2, not {speeds!r}")
    durations = read_durations(data)
    originals = {name: read_optional_table(data / name) for name in UTTERANCE_TABLES}
    tables: dict[str, dict[str, str]] = {name: {} for name in UTTERANCE_TABLES}
    for speed in factors:
        prefix = "" if speed == 1 else f"sp{speed}-"
        for utterance, seconds in durations.items():
            copy = prefix + utterance
            if prefix and copy in durations:
                raise UserError(f"{data} already holds perturbed copies, such as {copy}")
            for name, table in originals.items():
                if utterance in table:
                    tables[name][copy] = (prefix if name == "utt2spk" else "") + table[utterance]
            dice = random.Random(copy)
            gain = 2 ** dice.uniform(*LOUDNESS_RANGE) if prefix else 1.0
            tables["utt2dur"][copy] = f"{seconds / speed:.3f}"
            tables["utt2perturbation"][copy] = str(
                Perturbation(utterance, speed, gain, dice.random() < telephone_share)
            )
    write_tables(out, tables | {name: read_optional_table(data / name) for name in AUDIO_TABLES})


if __name__ == "__main__":
    perturb.main()
