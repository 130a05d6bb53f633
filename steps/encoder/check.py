#!/usr/bin/env python3

from steps.encoder.model.folder import PretrainedModel
from utils.errors import UserError
from utils.step import Output, step
lazy from steps.encoder.model.hidden_states import describe_encoder


@step()
def check(model: PretrainedModel, out: Output, *, layers: str = "", recogniser: bool = False) -> None:
    """Read a pretrained model's description, so that a wrong name fails before the hours of work that precede its use.

    model: a Hugging Face name, or a folder
    layers: the numbers of those that will be used, separated by spaces
    recogniser: it is to transcribe, and not only to encode
    """
    config, _ = describe_encoder(str(model), [int(layer) for layer in layers.split()])
    if recogniser and config.model_type != "whisper":
        raise UserError(f"{model} is a {config.model_type} model, and an outside recogniser must be a Whisper model")


if __name__ == "__main__":
    check.main()
