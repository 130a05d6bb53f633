import numpy as np
import pytest
import scipy.linalg
import torch
import transformers
from torch.nn.functional import layer_norm

from steps.encoder.check import check
from steps.encoder.fit import SHRINKAGE, Scatter
from steps.encoder.model import hidden_states as hidden
from steps.encoder.model.features import at_frame_rate
from steps.encoder.model.folder import ENCODER_RATE as RATE
from steps.encoder.model.hidden_states import HOP, HiddenStates, save_encoder
from utils.errors import UserError


def noise(seconds, seed=0):
    return 0.1 * np.random.default_rng(seed).standard_normal(round(seconds * RATE)).astype(np.float32)


@pytest.fixture(autouse=True)
def float32(monkeypatch):
    monkeypatch.setattr(hidden, "number_format", lambda *_: torch.float32)


@pytest.fixture(scope="module", params=["whisper", "wav2vec2"])
def source(request, tmp_path_factory):
    """A model with random weights, saved as its makers would."""
    folder = tmp_path_factory.mktemp(request.param)
    torch.manual_seed(0)
    if request.param == "whisper":
        sizes = {
            f"{side}_{name}": n
            for side in ("encoder", "decoder")
            for name, n in [("attention_heads", 2), ("ffn_dim", 16)]
        }
        config = transformers.WhisperConfig(d_model=8, encoder_layers=3, decoder_layers=1, **sizes)
        transformers.WhisperForConditionalGeneration(config).save_pretrained(folder)
        transformers.WhisperFeatureExtractor().save_pretrained(folder)
    else:
        sizes = {"num_attention_heads": 2, "intermediate_size": 16, "num_conv_pos_embedding_groups": 2}
        config = transformers.Wav2Vec2Config(hidden_size=8, num_hidden_layers=3, conv_dim=[8] * 7, **sizes)
        transformers.Wav2Vec2ForCTC(config).save_pretrained(folder)
        transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    return folder


def test_the_states_are_those_of_the_librarys_own_forward_pass(source, tmp_path, monkeypatch):
    """The library's Whisper takes only 30 s, so ours is made to pad as far."""
    monkeypatch.setattr(hidden, "LENGTH_STEP", 1500)
    audio = noise(1.3)
    ((_, ours),) = HiddenStates(tmp_path, save_encoder(str(source), [2, 1], tmp_path))([("u", audio)])
    model = transformers.AutoModel.from_pretrained(source).eval()
    extractor = transformers.AutoFeatureExtractor.from_pretrained(source)
    inputs = extractor(np.pad(audio, (0, 1500 * HOP - len(audio))), sampling_rate=RATE, return_tensors="pt")
    layers = (model.encoder if model.config.model_type == "whisper" else model)(**inputs, output_hidden_states=True)
    theirs = torch.cat([layer_norm(layers.hidden_states[n][0, :65], [8]) for n in (1, 2)], dim=1)
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)


def test_an_utterance_of_any_length_is_encoded_alike_in_any_company(source, tmp_path):
    states = HiddenStates(tmp_path, save_encoder(str(source), [], tmp_path))
    clips = {seconds: noise(seconds, seed) for seed, seconds in enumerate([0, 0.01, 1.0, 1.1, 1.2, 28, 52.5])}
    together = dict(states(clips.items()))
    for seconds, audio in clips.items():
        assert together[seconds].shape == (max(1, round(50 * seconds)), states.width)
        torch.testing.assert_close(together[seconds], next(states([(0, audio)]))[1], atol=1e-4, rtol=1e-4)


def test_what_is_no_encoder_is_refused(source, tmp_path):
    with pytest.raises(UserError, match="has layers 1 to 3"):
        save_encoder(str(source), [4], tmp_path / "out")
    transformers.BertConfig().save_pretrained(tmp_path / "bert")
    with pytest.raises(UserError, match="is a bert model"):
        save_encoder(str(tmp_path / "bert"), [], tmp_path / "out")
    transformers.AutoConfig.from_pretrained(source).save_pretrained(tmp_path / "pickled")
    torch.save({}, tmp_path / "pickled/pytorch_model.bin")
    with pytest.raises(UserError, match="safetensors"):
        save_encoder(str(tmp_path / "pickled"), [], tmp_path / "out")


def test_the_projection_is_that_of_the_generalised_eigenproblem():
    random = np.random.default_rng(0)
    classes = random.integers(0, 5, 2000)
    states = 3 + random.standard_normal((2000, 7)) * np.arange(1, 8) + 4 * random.standard_normal((5, 7))[classes]
    scatter = Scatter(7, 6, torch.device("cpu"))
    for part in np.array_split(np.arange(2000), 3):
        scatter.add(torch.from_numpy(states[part]), torch.from_numpy(classes[part]))
    projection = scatter.projection(3).numpy()
    ours = states @ projection[:-1] + projection[-1]
    within = np.cov((states - np.array([states[classes == c].mean(0) for c in range(5)])[classes]).T, bias=True)
    within += SHRINKAGE * within.diagonal().mean() * np.eye(7)
    theirs = (states - states.mean(0)) @ scipy.linalg.eigh(np.cov(states.T, bias=True), within)[1][:, :-4:-1]
    np.testing.assert_allclose(np.abs(ours), np.abs(theirs / theirs.std(0)), atol=1e-3)


def test_states_keep_their_time_at_the_filter_banks_rate():
    centres = 0.02 * np.arange(10, dtype=np.float32)[:, None]
    # Kaldi's first frame is centred at 12.5 ms, of which 10 ms can be matched.
    np.testing.assert_allclose(at_frame_rate(centres, 17)[:, 0], 0.01 + 0.01 * np.arange(17), atol=1e-6)
    assert at_frame_rate(centres, 25)[-1] == centres[-1]


def test_a_copy_at_another_speed_gets_the_states_of_the_same_sounds():
    centres = 0.02 * np.arange(10, dtype=np.float32)[:, None]
    np.testing.assert_allclose(at_frame_rate(centres, 15, 1.1)[:, 0], 1.1 * (0.01 + 0.01 * np.arange(15)), atol=1e-6)


def test_only_whisper_passes_as_a_recogniser(tmp_path):
    transformers.WhisperConfig().save_pretrained(tmp_path / "whisper")
    transformers.Wav2Vec2Config().save_pretrained(tmp_path / "wav2vec2")
    check(tmp_path / "whisper", tmp_path / "checked", recogniser=True)
    with pytest.raises(UserError, match="must be a Whisper model"):
        check(tmp_path / "wav2vec2", tmp_path / "checked", recogniser=True)
