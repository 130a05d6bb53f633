#!/usr/bin/env python3
"""Chooses a recipe's settings from its training and dev data. The GMMs and the trees size themselves."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from local.new_language.check import USEFUL_MINUTES, ImportedData, sentences_of
from steps.chain.model.cnn_tdnnf import load_network
from steps.chain.train import ReadsNetwork
from utils.data.perturbation import TELEPHONE_RATE
from utils.datadir import read_durations, read_table, repeatable_sample, write_table
from utils.progress import format_duration
from utils.step import LanguageCode, Output, step
lazy from local.search.nist.keywords import long_words
lazy from utils.audio import audio_info

MEDIUM_FROM_HOURS, PAPER_FROM_HOURS = 10, 100
EPOCHS_AT_AN_HOUR, MOST_EPOCHS = 3, 12
SUBWORDS_FROM_OOV = 0.2
SAMPLED_RECORDINGS = 50
MOST_KEYWORD_LETTERS, LONG_WORD_SHARE = 5, 0.25


class Choice(NamedTuple):
    setting: str
    value: object
    reason: str


def choose_network(hours: float, use_gpu: bool) -> Choice:
    amount = f"for {format_duration(3600 * hours)} of speech"
    if hours < PAPER_FROM_HOURS:
        return Choice("network", "small" if hours < MEDIUM_FROM_HOURS else "medium", amount)
    return Choice("network", "paper", amount) if use_gpu else Choice("network", "medium", f"{amount} and no GPU")


def choose_epochs(hours: float, usual: float) -> Choice:
    """With little speech, the network's usual epochs are too few steps."""
    wanted = min(MOST_EPOCHS, round(2 * EPOCHS_AT_AN_HOUR / hours**0.5) / 2)
    reason = f"more than the network's {usual:g}, since they are short" if wanted > usual else "the network's own"
    return Choice("epochs", f"{max(wanted, usual):g}", reason)


def choose_band(rates: Sequence[int]) -> list[Choice]:
    narrow = sum(rate <= TELEPHONE_RATE for rate in rates)
    reason = f"{narrow} of {len(rates)} sampled recordings are telephone audio"
    if narrow >= 0.9 * len(rates):
        return [Choice("band", "narrow", reason)]
    return [Choice("band", "wide", reason), *[Choice("telephone_share", 0.33, "the rates are mixed")] * bool(narrow)]


def choose_subwords(lang: str, known: Collection[str], dev_words: Sequence[str]) -> Choice:
    """Subwords are only tried: dev decides between their recogniser and that of whole words."""
    oov = sum(word not in known for word in dev_words) / max(1, len(dev_words))
    return Choice("subword_langs", lang if oov >= SUBWORDS_FROM_OOV else "", f"train lacks {oov:.0%} of dev's words")


def choose_keyword_letters(dev_words: Collection[str]) -> Choice:
    """Where a letter is a syllable, few words have five."""
    lengths = range(MOST_KEYWORD_LETTERS, 1, -1)
    letters = next((n for n in lengths if len(long_words(dev_words, n)) >= LONG_WORD_SHARE * len(dev_words)), 1)
    return Choice("keyword_letters", letters, f"{len(long_words(dev_words, letters)):,} of dev's words are that long")


def _sampled_rates(data: Path) -> list[int]:
    sources = list(read_table(data / "wav.scp").values())
    return [audio_info(s).rate for s in repeatable_sample(sources, SAMPLED_RECORDINGS)]


@step()
def size(
    train: ImportedData,
    dev: ImportedData,
    out: Output,
    *,
    lang: LanguageCode,
    network: Annotated[Path, ReadsNetwork()] | None = None,
    engine: Literal["torch", "nnet3"] = "torch",
    use_gpu: bool = False,
    transfer: bool = False,
) -> str:
    """Write the settings that suit the data to OUT/settings, as `name value` lines.

    network: a name in conf/nnet or a TOML file, if it is decided already
    transfer: the training starts from a model, which has its own network and features
    """
    hours = sum(read_durations(train).values()) / 3600
    known = {word for sentence in sentences_of(train) for word in sentence}
    dev_words = [word for sentence in sentences_of(dev) for word in sentence]
    fitting = choose_network(hours, use_gpu)
    described = load_network(network or str(fitting.value))
    schedule = described.torch if engine == "torch" else described.nnet3
    # Fine-tuning's lower rate leaves the layers too near the model's own languages.
    rate = Choice("transfer_rate", schedule.learning_rate, "the network's own")
    choices = [rate] if transfer else [fitting, *choose_band(_sampled_rates(train))]
    choices += [
        choose_epochs(hours, schedule.epochs),
        choose_subwords(lang, known, dev_words),
        choose_keyword_letters(set(dev_words)),
    ]
    write_table(out / "settings", {choice.setting: choice.value for choice in choices})
    lines = [f"--{name.replace('_', '-')} {value or repr('')}: {reason}" for name, value, reason in choices]
    if transfer and described.layers.dim < load_network(str(fitting.value)).layers.dim:
        lines.append(f"The model is small {fitting.reason}: try --network {fitting.value} without --from as well.")
    if not transfer and 60 * hours < USEFUL_MINUTES / 2:
        lines.append(f"Expect many errors: it takes about {USEFUL_MINUTES} minutes to recognise much. --from helps.")
    return "\n".join(f"  {line}" for line in lines)


if __name__ == "__main__":
    size.main()
