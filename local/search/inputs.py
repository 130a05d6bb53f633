"""The parts of their inputs that the search steps depend on."""

from pathlib import Path
from typing import Annotated

from utils.stamps import Reads

TIME_TABLES = ("utt2dur", "segments", "reco2file_and_channel")

TimedData = Annotated[Path, Reads(*TIME_TABLES)]
# The manifest names each shard by its content, and changes when audio is added.
IndexFolder = Annotated[Path, Reads("index.json")]
