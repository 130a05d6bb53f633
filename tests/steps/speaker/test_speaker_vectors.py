import shutil

import kaldi_native_io
import numpy as np
import pytest
import soundfile
import soxr
import torch
from scipy import signal

from steps.features import features
from steps.speaker.extract import extract_vectors
from steps.speaker.train import train_extractor
from steps.speaker.vectors import extended_tdnn as network
from steps.speaker.vectors import speaker_classifier as xvector_training
from steps.speaker.vectors.augmentation import augment, subtract_sliding_mean
from steps.speaker.vectors.ivector import speaker_groups
from steps.speaker.vectors.xvector import training_classes
from utils.data.perturbation import Perturbation
from utils.datadir import read_table, write_table
from utils.errors import UserError
from utils.files import ROOT
from utils.jobs import output_of

RATE = 16000
VOICES = {"low": (100, [400, 900, 1500]), "high": (230, [1900, 2800, 4200])}


def synthesise(voice, seconds, rng):
    """A pulse train through a resonance that moves between the voice's own three."""
    pitch, resonances = VOICES[voice]
    pulses = (np.arange(RATE // 8) % (RATE // pitch) == 0) + 0.01 * rng.standard_normal(RATE // 8)
    filters = (signal.iirpeak(rng.choice(resonances), 8, RATE) for _ in range(round(seconds * 8)))
    return np.concatenate([signal.lfilter(*each, pulses) for each in filters])


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("speakers") / "my data"
    folder.mkdir()
    rng = np.random.default_rng(0)
    clips = {f"{n}-{voice}": synthesise(voice, 1.5 + n / 4, rng) for voice in VOICES for n in range(8)}
    clips |= {"z-empty": np.zeros(0), "z-silent": np.zeros(RATE)}
    for name, samples in clips.items():
        soundfile.write(folder / f"{name}.wav", samples, RATE)
    write_table(folder / "wav.scp", {name: folder / f"{name}.wav" for name in clips})
    write_table(folder / "utt2spk", {name: name.split("-")[1] for name in clips})
    write_table(folder / "utt2dur", {name: len(samples) / RATE for name, samples in clips.items()})
    features(folder, nj=1)
    return folder


def checked_vectors(folder, data, dim):
    """Every utterance's last vector, once the layout is seen to be what nnet3 wants."""
    period = int((folder / "ivector_period").read_text())
    frames = read_table(data / "utt2num_frames")
    with kaldi_native_io.SequentialFloatMatrixReader(f"scp:{folder}/ivector_online.scp") as reader:
        matrices = {name: np.array(matrix) for name, matrix in reader}
    assert list(matrices) == list(frames)
    for name, matrix in matrices.items():
        assert matrix.shape == (-(-int(frames[name]) // period), dim)
        assert np.isfinite(matrix).all()
    (folder / "use.config").write_text(
        f"input-node name=input dim=40\ninput-node name=ivector dim={dim}\n"
        "output-node name=output input=Append(input, ReplaceIndex(ivector, t, 0))\n"
    )
    used = output_of(
        f"nnet3-init {folder}/use.config - | nnet3-compute --online-ivectors=scp:{folder}/ivector_online.scp "
        f"--online-ivector-period={period} - 'scp:{data}/feats.scp' ark:- | feat-to-len ark:- ark,t:-"
    )
    assert dict(line.split() for line in used.splitlines()) == frames
    return {name: matrix[-1] for name, matrix in matrices.items()}


def assert_nearest_is_same_voice(vectors):
    names = [name for name in vectors if name.split("-")[1] in VOICES]
    matrix = np.array([vectors[name] / np.linalg.norm(vectors[name]) for name in names])
    nearest = (matrix @ matrix.T - 2 * np.eye(len(names))).argmax(axis=1)
    assert [names[index].split("-")[1] for index in nearest] == [name.split("-")[1] for name in names]


def assert_normalised(vectors):
    for name, vector in vectors.items():
        assert np.sqrt(np.mean(vector**2)) == pytest.approx(0 if name.startswith("z-") else 1, abs=0.01)


def test_ivectors_tell_voices_apart_and_refuse_other_features(data, tmp_path):
    train_extractor(data, tmp_path / "extractor", kind="ivector", epochs=2, nj=2)
    extract_vectors(tmp_path / "extractor", data, tmp_path / "vectors", carry_over=1, nj=2)
    assert_nearest_is_same_voice(checked_vectors(tmp_path / "vectors", data, 100))

    narrow = shutil.copytree(data, tmp_path / "narrow")
    features(narrow, config=ROOT / "conf/features/narrow.toml", nj=1)
    with pytest.raises(UserError, match="are not those that"):
        extract_vectors(tmp_path / "extractor", narrow, tmp_path / "refused")


@pytest.mark.slow
def test_xvectors_without_speaker_labels(data, tmp_path):
    unlabelled = shutil.copytree(data, tmp_path / "unlabelled")
    write_table(unlabelled / "utt2spk", {name: name for name in read_table(data / "utt2spk")})
    train_extractor(unlabelled, tmp_path / "extractor", kind="xvector", epochs=12, nj=1)
    extract_vectors(tmp_path / "extractor", unlabelled, tmp_path / "vectors", nj=1)
    vectors = checked_vectors(tmp_path / "vectors", data, 512)
    assert_nearest_is_same_voice(vectors)
    assert_normalised(vectors)


@pytest.fixture
def kaldi_extractor(tmp_path):
    """A small untrained network in the layout of Kaldi's published extractors, for 8 kHz cepstra."""
    conf, net = tmp_path / "published/conf", tmp_path / "published/exp/xvector_nnet_1a"
    conf.mkdir(parents=True)
    net.mkdir(parents=True)
    (conf / "mfcc.conf").write_bytes(b"--sample-frequency=8000 # telephone\r\n--num-ceps=23\r\n--snip-edges=false\r\n")
    (conf / "vad.conf").write_text("--vad-energy-threshold=5.5\n--vad-energy-mean-scale=0.5\n")
    (net / "extract.config").write_text("output-node name=output input=vector\n")
    (net / "nnet.config").write_text("""input-node name=input dim=23
component name=frame type=AffineComponent input-dim=69 output-dim=64
component-node name=frame component=frame input=Append(Offset(input, -2), input, Offset(input, 2))
component name=stats type=StatisticsExtractionComponent input-dim=64 include-variance=true
component-node name=stats component=stats input=frame
component name=pool type=StatisticsPoolingComponent input-dim=129 left-context=0 right-context=10000 output-stddevs=true
component-node name=pool component=pool input=stats
component name=vector type=AffineComponent input-dim=128 output-dim=48
component-node name=vector component=vector input=Round(pool, 1)
component name=output.log-softmax type=LogSoftmaxComponent dim=48
component-node name=output.log-softmax component=output.log-softmax input=vector
output-node name=output input=output.log-softmax
""")
    output_of(f"nnet3-init {net}/nnet.config {net}/final.raw")
    return tmp_path / "published"


def test_pretrained_extractor_matches_kaldis_own_pipeline(data, kaldi_extractor, tmp_path):
    train_extractor(data, tmp_path / "extractor", kind="xvector", pretrained=kaldi_extractor)
    extract_vectors(tmp_path / "extractor", data, tmp_path / "vectors", nj=1)
    vectors = checked_vectors(tmp_path / "vectors", data, 48)
    assert_normalised(vectors)

    soundfile.write(tmp_path / "one.wav", soxr.resample(soundfile.read(data / "3-low.wav")[0], RATE, 8000), 8000)
    text = output_of(f"""cd {kaldi_extractor}; net=exp/xvector_nnet_1a
        echo one {tmp_path}/one.wav | compute-mfcc-feats --config=conf/mfcc.conf scp:- ark:../feats
        compute-vad --config=conf/vad.conf ark:../feats ark:../vad
        apply-cmvn-sliding --center=true --cmn-window=300 ark:../feats ark:- |
        select-voiced-frames ark:- ark:../vad ark:- | nnet3-xvector-compute --min-chunk-size=25 \\
            "nnet3-copy --nnet-config=$net/extract.config $net/final.raw - |" ark:- ark,t:-""")
    expected = np.array(text.split()[2:-1], float) - np.load(tmp_path / "extractor/mean.npy")
    assert np.corrcoef(expected, vectors["3-low"])[0, 1] > 0.99


@pytest.mark.parametrize(("name", "message"), [("vad.conf", "has no vad.conf"), ("extract.config", "speaker softmax")])
def test_incomplete_pretrained_extractor_is_refused(data, kaldi_extractor, tmp_path, name, message):
    next(kaldi_extractor.rglob(name)).unlink()
    with pytest.raises(UserError, match=message):
        train_extractor(data, tmp_path / "extractor", kind="xvector", pretrained=kaldi_extractor)


@pytest.mark.parametrize("length", [1, 120, 300, 701])
def test_sliding_mean_is_kaldis(length, tmp_path):
    matrix = np.random.default_rng(length).normal(10, 3, (length, 5)).astype(np.float32)
    with kaldi_native_io.FloatMatrixWriter(f"ark:{tmp_path}/in") as writer:
        writer.write("a", matrix)
    text = output_of(f"apply-cmvn-sliding --center=true --cmn-window=300 ark:{tmp_path}/in ark,t:-")
    assert subtract_sliding_mean(matrix).ravel() == pytest.approx(np.array(text.split()[2:-1], float), abs=1e-4)


def test_network_equals_a_plain_tdnn_on_every_fourth_frame(monkeypatch):
    torch.manual_seed(0)
    model, frames = network.XVectorNetwork(13).double().eval(), 50 * torch.randn(1, 60, 13, dtype=torch.double)
    plain = dict(enumerate(frames[0]))
    with torch.no_grad():
        for context, layer in zip(network.CONTEXTS, model.layers, strict=True):
            times = [time for time in plain if all(time + offset in plain for offset in context)]
            spliced = torch.stack([torch.cat([plain[time + offset] for offset in context]) for time in times])
            plain = dict(zip(times, layer(spliced), strict=True))
        pooled = torch.stack(list(plain.values()))[::4]
        assert torch.allclose(model.frame_outputs(frames)[0], pooled)
        expected = model.embedding(torch.cat([pooled.mean(0), pooled.var(0, correction=0).clamp(min=1e-4).sqrt()]))
        monkeypatch.setattr(network, "FRAMES_PER_BLOCK", 12)
        assert torch.allclose(model(frames)[0], expected, atol=1e-5)


def test_a_resumed_run_takes_the_same_next_step(tmp_path):
    def fresh(seed):
        torch.manual_seed(seed)
        model = torch.nn.Linear(3, 2)
        return model, torch.optim.AdamW(model.parameters(), fused=True)

    def update(model, optimiser):
        optimiser.zero_grad()
        model(torch.ones(3)).square().sum().backward()
        optimiser.step()

    first, second = fresh(1), fresh(2)
    update(*first)
    xvector_training.save_checkpoint(tmp_path / "checkpoint", *first, 1)
    assert xvector_training.resume(tmp_path / "checkpoint", *second) == 1
    update(*first)
    update(*second)
    assert torch.equal(first[0].weight, second[0].weight)


def test_augmentation_only_adds_energy_and_leaves_some_clean():
    rng = np.random.default_rng(0)
    clean, other = rng.normal(12, 3, (2, 80, 40)).astype(np.float32)
    copies = [augment(clean, other[:7], rng) for _ in range(60)]
    assert all((copy > clean - 1e-4).all() and np.isfinite(copy).all() for copy in copies)
    assert 10 < sum(copy is clean for copy in copies) < 40


def test_reverberation_follows_the_sound():
    click = np.zeros((100, 40), np.float32)
    click[50] = 25
    rng = np.random.default_rng(0)
    copies = [augment(click, click, rng) for _ in range(30)]
    assert any(copy[:50].max() < 1 and (np.diff(copy[50:65, 0]) < 0).all() for copy in copies)


def test_copies_at_other_speeds_are_not_other_voices():
    copies = {"slow-a": Perturbation("a", 0.9), "slow-b": Perturbation("b", 0.9)}
    utt2spk = {"a": "x", "b": "x", "slow-a": "slow-x", "slow-b": "slow-x"}
    assert training_classes(utt2spk, copies) == {utterance: utterance for utterance in utt2spk}
    utt2spk |= {"b": "y", "slow-b": "slow-y"}
    assert training_classes(utt2spk, copies) == utt2spk


def test_classes_and_groups():
    assert training_classes({"a": "x", "b": "x"}, {}) == {"a": "a", "b": "b"}
    utt2spk = {"1": "x", "2": "y", "3": "x", "4": "x"}
    assert training_classes(utt2spk, {}) == utt2spk
    assert speaker_groups(utt2spk, 2) == {"1": ["1", "3"], "4": ["4"], "2": ["2"]}
