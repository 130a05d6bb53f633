"""Worker: writes an LM's full model as ARPA, with a lang directory's numbers for its words."""

from itertools import count
from pathlib import Path

from steps.lang.formats.symbols import read_word_numbers
from steps.lm.ngram.arpa_writer import write_arpa
from steps.lm.ngram.folder import LanguageModel
from utils.cli import run_command


def main(words: Path, lm: Path, arpa: Path) -> None:
    numbers = read_word_numbers(words)
    model = LanguageModel.load(lm).model
    # Words without a pronunciation get numbers that no lattice holds.
    unused = count(max(numbers.values()) + 1)
    model.words = [str(numbers.get(word) or next(unused)) for word in model.words]
    write_arpa(arpa, model)


if __name__ == "__main__":
    run_command(main)
