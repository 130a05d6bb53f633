#!/usr/bin/env python3
from steps.lang.formats.symbols import NON_SPEECH_PHONES, InventoryFolder, read_entries, write_symbols
from steps.lang.formats.topology import gmm_topology
from utils.files import write_lines
from utils.step import Output, step


@step()
def phones(inventories: list[InventoryFolder], out: Output) -> str:
    """Freeze one phones.txt and topology, so that every language and every kind of unit shares one acoustic model.

    inventories: folders with a lexicon.txt
    """
    used = {phone for inventory in inventories for _, phones in read_entries(inventory) for phone in phones}
    speech = sorted(used - set(NON_SPEECH_PHONES))
    table = write_symbols(out / "phones.txt", [*NON_SPEECH_PHONES, *speech])
    write_lines(out / "topo", gmm_topology(map(table.__getitem__, speech), map(table.__getitem__, NON_SPEECH_PHONES)))
    return f"  {len(speech)} phones"


if __name__ == "__main__":
    phones.main()
