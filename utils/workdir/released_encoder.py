"""Version 0.1 kept the encoder's system in a second work directory, pretrained/. What took long there moves to exp/."""

import sys
from pathlib import Path

from utils.stamps import STAMPS, Stamp, fingerprint

FORMER, KEPT = Path("pretrained"), Path("pretrained-0.1")
MULTI, PRETRAINED_MULTI = "exp/chain/multi", "exp/chain/pretrained_multi"


def _move(source: Path, target: Path) -> None:
    if source.exists() and not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        source.rename(target)


def move_encoder_system() -> None:
    """Run this in the work directory. It can be interrupted, and then run again."""
    if (FORMER / "exp").exists():
        _move(FORMER / "exp/encoder", Path("exp/encoder"))
        _move(FORMER / MULTI, Path(PRETRAINED_MULTI))
        for model in sorted(FORMER.glob("exp/chain/finetuned_*")):
            for path in (model / STAMPS / name for name in ("train.json", "train.started")):
                if (stamp := Stamp.load(path)) and stamp.recipe.options.get("init") == MULTI:
                    stamp.recipe.options["init"] = PRETRAINED_MULTI
                    del stamp.recipe.inputs[MULTI]
                    stamp.recipe.inputs[PRETRAINED_MULTI] = fingerprint(Path(PRETRAINED_MULTI))
                    stamp.save(path)
            _move(model, Path("exp/chain", f"pretrained_{model.name}"))
        _move(FORMER, KEPT)
        print(f"The encoder and its networks have moved to exp/. The rest of {FORMER} is in {KEPT}.", file=sys.stderr)
    for name in ("model", "submission.txt"):
        _move(KEPT / name, FORMER / name)
