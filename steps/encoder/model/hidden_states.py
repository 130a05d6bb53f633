"""The hidden states of a Whisper or wav2vec 2.0-family model, for just the audio that is there."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import gelu, layer_norm

from steps.chain.pytorch.device import number_format, open_device
from steps.encoder.model.folder import ENCODER_RATE
from utils.audio import Samples
from utils.errors import UserError

try:
    import transformers
    from transformers.models.whisper.modeling_whisper import WhisperEncoder
except ModuleNotFoundError:
    raise UserError("a pretrained encoder needs transformers: run utils/setup/install.sh --pretrained") from None

HOP = 320  # samples for each hidden state
FAMILY = ("wav2vec2", "wav2vec2-bert", "wav2vec2-conformer", "hubert", "wavlm", "data2vec-audio", "unispeech-sat")
# The rest is counted in hidden states. Whisper takes at most 30 s, so longer audio goes in overlapping windows.
WINDOW, OVERLAP = 1400, 100
# Silence fills each window up to a multiple of this. Equal lengths then share a batch, and none affects another.
LENGTH_STEP, LEAST_SILENCE = 25, 10
BATCH_STATES = {"cpu": 1500, "cuda": 24000}

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


@contextmanager
def loading(source: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise UserError(f"can't load the model {source}: {str(error).splitlines()[0]}") from None


def describe_encoder(source: str, layers: Sequence[int]) -> tuple[Any, list[int]]:
    """A model's configuration, and these layers or, with none given, four from the upper half, where the phones are."""
    with loading(source):
        config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
    if config.model_type not in ("whisper", *FAMILY):
        raise UserError(f"{source} is a {config.model_type} model; encoders are whisper, {', '.join(FAMILY)}")
    depth = config.num_hidden_layers
    # The last layers of a model that learnt without transcripts turn back to the sound.
    top = depth if config.model_type == "whisper" else 0.8 * depth
    chosen = sorted(set(layers or [max(1, round(top * sixths / 6)) for sixths in range(3, 7)]))
    if chosen[0] < 1 or chosen[-1] > depth:
        raise UserError(f"{source} has layers 1 to {depth}")
    return config, chosen


def save_encoder(source: str, layers: Sequence[int], folder: Path) -> list[int]:
    """Copy a model's encoder, up to the last of these layers, so that jobs need no network. Returns the layers."""
    config, chosen = describe_encoder(source, layers)
    config.num_hidden_layers = chosen[-1]
    with loading(source):
        model = transformers.AutoModel.from_pretrained(source, config=config, use_safetensors=True)
        transformers.AutoFeatureExtractor.from_pretrained(source, trust_remote_code=False).save_pretrained(folder)
    (model.encoder if config.model_type == "whisper" else model).save_pretrained(folder)
    return chosen


class HiddenStates:
    def __init__(self, folder: Path, layers: Sequence[int], use_gpu: bool = False) -> None:
        self.layers, self.device = layers, open_device(use_gpu)
        self.dtype = number_format(self.device, "auto")
        self.is_whisper = transformers.AutoConfig.from_pretrained(folder).model_type == "whisper"
        kind: Any = WhisperEncoder if self.is_whisper else transformers.AutoModel
        self.model = kind.from_pretrained(folder, dtype=self.dtype, use_safetensors=True).to(self.device).eval()
        self.extractor = transformers.AutoFeatureExtractor.from_pretrained(folder)
        self.width: int = self.model.config.hidden_size * len(layers)

    def __call__[Key](self, utterances: Iterable[tuple[Key, Samples]]) -> Iterator[tuple[Key, Tensor]]:
        """Yields [states, width] for each utterance at 16 kHz, in any order: the layers side by side, every 20 ms."""
        waiting: dict[int, list[tuple[Key, Samples]]] = {}
        for key, audio in utterances:
            if len(audio) > WINDOW * HOP:
                yield key, self._in_windows(audio)
                continue
            length = _padded_states(audio)
            waiting.setdefault(length, []).append((key, audio))
            if length * (len(waiting[length]) + 1) > BATCH_STATES[self.device.type]:
                keys, clips = zip(*waiting.pop(length), strict=True)
                yield from zip(keys, self._batch(clips), strict=True)
        for keys, clips in (zip(*group, strict=True) for group in waiting.values()):
            yield from zip(keys, self._batch(clips), strict=True)

    def _in_windows(self, audio: Samples) -> Tensor:
        step, pieces = WINDOW - 2 * OVERLAP, []
        for first in range(0, _states(audio), step):
            start = max(0, first - OVERLAP)
            (states,) = self._batch([audio[start * HOP : (start + WINDOW) * HOP]])
            pieces.append(states[first - start :][:step])
        return torch.cat(pieces)

    @torch.inference_mode()
    def _batch(self, clips: Sequence[Samples]) -> list[Tensor]:
        length = _padded_states(clips[0]) * HOP
        # This kind normalises each bin over the whole clip, which digital silence would swamp.
        mirrors = self.model.config.model_type == "wav2vec2-bert"
        padded = [np.pad(c, (0, length - len(c)), "symmetric" if mirrors and len(c) else "constant") for c in clips]
        inputs = self.extractor(padded, sampling_rate=ENCODER_RATE, padding="longest", return_tensors="pt")
        values = inputs[self.extractor.model_input_names[0]].to(self.device, self.dtype)
        hidden = (
            self._whisper(values) if self.is_whisper else self.model(values, output_hidden_states=True).hidden_states
        )
        # A few dimensions are huge in some frames. Normalised, each layer and each frame counts the same.
        states = torch.cat([layer_norm(hidden[layer], hidden[layer].shape[-1:]) for layer in self.layers], dim=2)
        return [row[: _states(clip)] for row, clip in zip(states, clips, strict=True)]

    def _whisper(self, mels: Tensor) -> list[Tensor]:
        """The library's own forward pass insists on 30 s."""
        x = gelu(self.model.conv2(gelu(self.model.conv1(mels)))).mT
        hidden = [(x + self.model.embed_positions.weight[: x.shape[1]]).contiguous()]
        for layer in self.model.layers:
            hidden.append(layer(hidden[-1], None))
        return hidden


def _states(audio: Samples) -> int:
    return max(1, math.ceil(len(audio) / HOP))


def _padded_states(audio: Samples) -> int:
    return LENGTH_STEP * math.ceil((_states(audio) + LEAST_SILENCE) / LENGTH_STEP)
