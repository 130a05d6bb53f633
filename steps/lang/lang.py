#!/usr/bin/env python3
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated

lazy import kaldifst

from steps.lang.formats.lexicon_fst import SILENCE_MARK, disambiguate, lexicon_arcs
from steps.lang.formats.symbols import (
    NOISE_PHONE,
    NON_SPEECH_PHONES,
    SILENCE_PHONE,
    InventoryFolder,
    LexiconEntry,
    read_phones,
    read_token_entries,
    write_symbols,
)
from utils.datadir import read_table
from utils.errors import UserError
from utils.files import write_lines
from utils.jobs import Jobs, q
from utils.stamps import Reads
from utils.step import LOCAL, Cmd, Output, say, scratch, step
from utils.words import NOISE, NON_WORDS, SILENCE, UNKNOWN, tokens_by_name, untag

NON_WORD_ENTRIES: list[LexiconEntry] = [(SILENCE, (SILENCE_PHONE,)), (UNKNOWN, (NOISE_PHONE,)), (NOISE, (NOISE_PHONE,))]


def _entries(inventory: Path, phone_set: Path, lm: Path | None, out: Path) -> list[LexiconEntry]:
    entries = [entry for entry in read_token_entries(inventory) if entry[0] not in NON_WORDS]
    known = read_phones(phone_set).keys()
    if stranger := next((entry for entry in entries if not known >= set(entry[1])), None):
        missing = " ".join(sorted(set(stranger[1]) - known))
        raise UserError(f"{inventory}: {stranger[0]} has a phone that {phone_set}/phones.txt lacks: {missing}")
    if lm:
        vocabulary = read_table(lm / "vocab.txt").keys() - NON_WORDS - {"<s>", "</s>"}
        named = tokens_by_name({token for token, _ in entries})
        wanted = {named[word] for word in vocabulary & named.keys()}
        entries = [entry for entry in entries if entry[0] in wanted]
        if unpronounced := sorted(vocabulary - named.keys()):
            write_lines(out / "unpronounced.txt", unpronounced)
            say(f"{len(unpronounced)} words of the LM have no pronunciation and are left out: {out}/unpronounced.txt")
    if not entries:
        raise UserError(f"{inventory} gives no word a pronunciation")
    return NON_WORD_ENTRIES + sorted(entries)


def _write_phone_lists(folder: Path, phones: dict[str, int], marks: list[str]) -> None:
    """The lists that Kaldi's own scripts look for in a lang directory."""
    real = [phone for phone in phones if phones[phone] and phone not in marks]
    lists = {
        "silence": NON_SPEECH_PHONES,
        "context_indep": NON_SPEECH_PHONES,
        "optional_silence": [SILENCE_PHONE],
        "nonsilence": [phone for phone in real if phone not in NON_SPEECH_PHONES],
        "disambig": marks,
        "sets": real,
    }
    for name, members in lists.items():
        write_lines(folder / f"{name}.txt", members)
        write_lines(folder / f"{name}.int", (phones[phone] for phone in members))
        write_lines(folder / f"{name}.csl", [":".join(str(phones[phone]) for phone in members)])
    write_lines(folder / "roots.txt", (f"shared split {phone}" for phone in real))
    write_lines(folder / "roots.int", (f"shared split {phones[phone]}" for phone in real))
    write_lines(folder / "extra_questions.txt", [" ".join(NON_SPEECH_PHONES)])
    write_lines(folder / "extra_questions.int", [" ".join(str(phones[phone]) for phone in NON_SPEECH_PHONES)])


def one_language_arcs(tokens: Mapping[str, int]) -> Iterator[str]:
    """An acceptor to compose G with, in OpenFst's text form. A sentence's first tagged word decides its state.

    It keeps each sentence of a pooled LM to one language, which an ARPA file can't: its unigrams know no history.
    """
    states: dict[str, int] = {}
    for token, number in tokens.items():
        if lang := untag(token)[0]:
            state = states.setdefault(lang, len(states) + 1)
            yield from (f"{source} {state} {number} {number}" for source in (0, state))
    for state in range(len(states) + 1):
        yield from (f"{state} {state} {tokens[tag]} {tokens[tag]}" for tag in sorted(NON_WORDS) if tokens.get(tag))
        yield str(state)


def _write_fst(path: Path, lines: Iterable[str], sorted_by: str) -> None:
    fst = kaldifst.compile("\n".join(lines))
    kaldifst.arcsort(fst, sort_type=sorted_by)
    if not fst.write(str(path)):
        raise UserError(f"{path} could not be written: is the disk full?")


@step()
def lang(
    phone_set: Annotated[Path, Reads("phones.txt", "topo")],
    inventory: InventoryFolder,
    out: Output,
    *,
    lm: Path | None = None,
    continuation_cost: float = 0.0,
    cmd: Cmd = LOCAL,
) -> None:
    """Make a Kaldi lang directory for an inventory of words or subword units.

    phone_set: a folder with the frozen phones.txt and topo
    inventory: a folder with lexicon.txt
    lm: a language model folder, for G.fst; the lexicon is then cut to its vocabulary
    continuation_cost: for each unit that does not end its word; without it, a recogniser runs words together
    """
    entries = _entries(inventory, phone_set, lm, out)
    marked = disambiguate(entries)
    marks = sorted({"#0", SILENCE_MARK} | {p[-1] for _, p in marked if p[-1][0] == "#"}, key=lambda m: int(m[1:]))
    phones = write_symbols(out / "phones.txt", [*read_phones(phone_set), *marks])
    tokens = write_symbols(out / "words.txt", [*dict.fromkeys(token for token, _ in entries), "#0", "<s>", "</s>"])
    shutil.copyfile(phone_set / "topo", out / "topo")
    write_lines(out / "oov.txt", [UNKNOWN])
    write_lines(out / "oov.int", [tokens[UNKNOWN]])
    _write_phone_lists(out / "phones", phones, marks)
    aligned = [("<eps>", (SILENCE_PHONE,)), *entries]
    write_lines(
        out / "phones/align_lexicon.int",
        (f"{tokens[token]} {tokens[token]} {' '.join(str(phones[p]) for p in pron)}" for token, pron in aligned),
    )

    _write_fst(out / "L.fst", lexicon_arcs(entries, phones, tokens, continuation_cost, for_graph=False), "olabel")
    _write_fst(
        out / "L_disambig.fst", lexicon_arcs(marked, phones, tokens, continuation_cost, for_graph=True), "olabel"
    )
    if lm:
        # The same numbers, under the LM's own spellings.
        named = tokens_by_name(tokens)
        spelt = {named[word]: word for word in read_table(lm / "vocab.txt").keys() & named.keys()}
        write_lines(scratch() / "words.txt", (f"{spelt.get(token, token)} {tokens[token]}" for token in tokens))
        options = f"--disambig-symbol='#0' --read-symbol-table={q(scratch())}/words.txt"
        grammar = f"gunzip -c {q(lm)}/lm.arpa.gz | arpa2fst {options} - -"
        if all(untag(token)[0] for token, _ in entries if token not in NON_WORDS):
            _write_fst(scratch() / "one_language.fst", one_language_arcs(tokens), "ilabel")
            grammar += f" | fsttablecompose - {q(scratch())}/one_language.fst | fstarcsort"
        Jobs(cmd, out).run("grammar", f"{grammar} >{q(out)}/G.fst", mem="4G")


if __name__ == "__main__":
    lang.main()
