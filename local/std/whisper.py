#!/usr/bin/env python3
import math
from collections.abc import Iterable, Iterator
from itertools import batched
from pathlib import Path
from typing import Any

lazy import torch

from local.std.scoring.query_table import read_queries
from steps.encoder.model.folder import ENCODER_RATE, PretrainedModel
from utils.datadir import AudioData
from utils.errors import UserError
from utils.files import write_lines
from utils.offload import as_job
from utils.progress import Progress
from utils.step import Output, step
lazy from steps.encoder.model.hidden_states import HOP, loading, transformers  # type: ignore[attr-defined]
lazy from utils.audio import Samples, utterance_audio

BATCH = 8
# Whisper may repeat a lone word for ever, so it gets no more tokens than speech could hold.
LEAST_TOKENS, TOKENS_PER_SECOND = 4, 12
LONGEST_WINDOW = 30.0


class Whisper:
    def __init__(self, name: str, lang: str, window: float) -> None:
        if not 1 <= window <= LONGEST_WINDOW:
            raise UserError(f"Whisper's window is from 1 to {LONGEST_WINDOW:.0f} s")
        with loading(name):
            if (kind := transformers.AutoConfig.from_pretrained(name, trust_remote_code=False).model_type) != "whisper":
                raise UserError(f"{name} is a {kind} model, and not Whisper")
            self.processor: Any = transformers.WhisperProcessor.from_pretrained(name)
            self.model: Any = transformers.WhisperForConditionalGeneration.from_pretrained(name, use_safetensors=True)
        settings: Any = self.model.generation_config
        language = f"<|{lang.partition('-')[0]}|>"
        if language not in getattr(settings, "lang_to_id", {}):
            raise UserError(f"{name} does not know the language {lang}: give an N-best file of another recogniser")
        task = settings.task_to_id["transcribe"]
        self.prompt = [
            settings.decoder_start_token_id,
            settings.lang_to_id[language],
            task,
            settings.no_timestamps_token_id,
        ]
        self.least_states = round(window * ENCODER_RATE / HOP)
        self.positions = self.model.model.encoder.embed_positions.weight

    def nbest(self, clips: Iterable[tuple[str, Samples]], count: int) -> Iterator[tuple[str, list[str]]]:
        for batch in map(dict, batched(clips, BATCH)):
            with torch.inference_mode():
                texts = self._beam_search(list(batch.values()), count)
            for number, key in enumerate(batch):
                yield key, [" ".join(text.split()) for text in texts[number * count : (number + 1) * count]]

    def _beam_search(self, clips: list[Samples], count: int) -> list[str]:
        longest, encoder = max(map(len, clips)), self.model.model.encoder
        states = min(max(self.least_states, math.ceil(longest / HOP)), len(self.positions))
        encoder.config.max_source_positions = states
        encoder.embed_positions = torch.nn.Embedding.from_pretrained(self.positions[:states])
        inputs = self.processor.feature_extractor(
            clips, sampling_rate=ENCODER_RATE, max_length=states * HOP, return_tensors="pt"
        )
        # Whisper's own `generate` gives the best transcript N times over, and the general one the N best.
        tokens = transformers.GenerationMixin.generate(
            self.model,
            inputs.input_features,
            decoder_input_ids=torch.tensor([self.prompt] * len(clips)),
            num_beams=count,
            num_return_sequences=count,
            early_stopping=True,
            max_new_tokens=LEAST_TOKENS + round(TOKENS_PER_SECOND * min(longest / ENCODER_RATE, LONGEST_WINDOW)),
        )
        return list(self.processor.batch_decode(tokens, skip_special_tokens=True))


@step()
@as_job(mem="8G")
def whisper(
    data: AudioData,
    queries: Path,
    out: Output,
    *,
    lang: str,
    model: PretrainedModel,
    candidates: int = 5,
    window: float = 5.0,
) -> None:
    """Transcribe a set's spoken queries with Whisper, as an outside recogniser: writes nbest.txt.

    data: the clips
    queries: a table from local/std/queries.py
    model: a name such as openai/whisper-small, or a folder
    candidates: how many each query gets
    window: the seconds that a clip is padded to; Whisper was trained on 30, which take five times as long
    """
    clips = sorted({query.clip for query in read_queries(queries) if query.clip})
    recogniser, progress, lines = Whisper(str(model), lang, window), Progress("transcribing", len(clips)), []
    for done, (clip, texts) in enumerate(recogniser.nbest(utterance_audio(data, ENCODER_RATE, clips), candidates), 1):
        lines += [f"{clip} {text}" for text in texts]
        progress.update(done)
    write_lines(out / "nbest.txt", lines)


if __name__ == "__main__":
    whisper.main()
