#!/usr/bin/env python3
from pathlib import Path
from typing import Annotated

from steps.encoder.fit import ReadsFolderOrName
from utils.step import Output, step


@step()
def check(model: Annotated[Path, ReadsFolderOrName()], out: Output, *, layers: str = "") -> None:
    """Read a pretrained model's description, so that a wrong name fails before the hours of work that precede its use.

    model: a Hugging Face name, or a folder
    layers: the numbers of those that will be used, separated by spaces
    """
    from steps.encoder.hidden import describe_encoder

    describe_encoder(str(model), [int(layer) for layer in layers.split()])[0].save_pretrained(out)


if __name__ == "__main__":
    check.main()
