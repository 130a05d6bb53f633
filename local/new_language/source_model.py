#!/usr/bin/env python3
"""Brings the model that a new language starts from into the work directory."""

import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from local.model.stored.folder import MANIFEST, ModelFolder
from steps.acoustics.settings import FeatureSettings
from steps.chain.model.cnn_tdnnf import load_network
from steps.chain.model.folder import NETWORK_FILE, ModelInfo
from steps.chain.train import ReadsNetwork
from steps.encoder.model.folder import ENCODER_FILE
from steps.lang.formats.symbols import NON_SPEECH_PHONES, read_phones
from steps.speaker.vectors.folder import EXTRACTOR_FILE, Extractor
from utils.datadir import write_table
from utils.errors import UserError
from utils.files import ROOT, write_lines
from utils.stamps import Reads
from utils.step import Output, step
lazy from steps.chain.model.weights import read_arrays

MODEL_FILES = ("final.mdl", "tree", "phones.txt", "features.json", "model.json", NETWORK_FILE)
EXPORTED_EXTRACTOR = "extractor"


def _band(features: FeatureSettings, out: Path) -> str:
    """By name if it has one, so that a run with --from and one without share their features and GMMs."""
    for path in sorted((ROOT / "conf/features").glob("*.toml")):
        if FeatureSettings.from_toml(path) == features:
            return path.stem
    write_lines(out / "features.toml", (f"{name} = {value}" for name, value in asdict(features).items()))
    return str(out / "features.toml")


# An exported model counts by its manifest, which holds a digest of its files.
@step()
def source_model(
    model: Annotated[Path, Reads(MANIFEST, *MODEL_FILES)],
    out: Output,
    *,
    network: Annotated[Path, ReadsNetwork()] | None = None,
) -> str:
    """Copy a trained model's network, and write the settings that it dictates to OUT/settings.

    model: a folder that stage 13 exported, or one that steps/chain/train.py wrote
    network: a description with the model's layers and another schedule
    """
    chain = ModelFolder.load(model).system.network if (model / MANIFEST).exists() else model
    if missing := [name for name in MODEL_FILES if not (chain / name).is_file()]:
        raise UserError(
            f"{model} is not a trained model, since it has no {missing[0]}: name the folder that stage 13 exported "
            "(WORK/model), or a network's (WORK/exp/chain/multi)"
        )
    if (chain / ENCODER_FILE).exists():
        raise UserError(f"{model} listens through a pretrained encoder: leave --from out, and give --encoder")
    info, features, own = ModelInfo.load(chain), FeatureSettings.load(chain), load_network(chain / NETWORK_FILE)
    if network and load_network(network).layers != own.layers:
        raise UserError(f"--network {network} has other layers than {model}: leave it out")
    # A damaged file is refused now, and not after the GMMs.
    read_arrays(chain / "final.mdl")

    settings = {"network": str(out / NETWORK_FILE), "band": _band(features, out), "vectors": "none"}
    if info.speaker_dim:
        if not (model / EXPORTED_EXTRACTOR).is_dir():
            raise UserError(f"{model} takes speaker vectors: name its exported folder, which has their extractor")
        settings["vectors"] = Extractor.load(model / EXPORTED_EXTRACTOR).kind
        shutil.copytree(model / EXPORTED_EXTRACTOR, out / EXPORTED_EXTRACTOR, dirs_exist_ok=True)
    for name in (*MODEL_FILES, EXTRACTOR_FILE):
        if (chain / name).exists():
            shutil.copyfile(chain / name, out / name)
    write_table(out / "settings", settings)
    phones = len(read_phones(chain)) - len(NON_SPEECH_PHONES)
    return f"  starting from {info.parameters / 1e6:.2f} M parameters, {phones} phones, {features.rate} Hz"


if __name__ == "__main__":
    source_model.main()
