#!/usr/bin/env python3
from steps.lang.formats.symbols import InventoryFolder, read_token_entries
from utils.files import write_lines
from utils.step import Output, step
from utils.words import pair_with_languages, tag


@step()
def pool(inventories: list[InventoryFolder], out: Output, *, langs: str) -> None:
    """Pool languages' lexicons into one, in which each word is tagged with its language: `cs:slovo`.

    langs: the language of each inventory, separated by spaces
    """
    pairs = pair_with_languages(langs, inventories)
    entries = (
        (tag(lang, token), *phones) for lang, inventory in pairs for token, phones in read_token_entries(inventory)
    )
    write_lines(out / "lexicon.txt", map(" ".join, entries))


if __name__ == "__main__":
    pool.main()
