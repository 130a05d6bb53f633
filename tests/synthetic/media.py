"""Audio and video files as programs and accidents leave them."""

import av
import numpy as np
import soundfile


def bursts(rate, seconds, seed=0):
    """Noisy tones that start and stop, so that no two stretches are alike and codecs change their block sizes."""
    random, times = np.random.default_rng(seed), np.arange(round(rate * seconds)) / rate
    count = int(8 * seconds) + 1
    step = (8 * times).astype(int)
    loudness = (random.uniform(0.05, 0.5, count) * (random.random(count) < 0.7))[step]
    sound = np.sin(2 * np.pi * random.uniform(200, 1500, count)[step] * times) + random.normal(0, 0.1, len(times))
    return (loudness * sound).astype(np.float32)


def write(path, samples, rate, codec=None, *, picture_seconds=0, late=0.0, options=None, **settings):
    """With libsndfile, or with FFmpeg if a codec is named. `samples` has a column for each channel."""
    if not codec:
        with soundfile.SoundFile(path, "w", rate, samples.size // len(samples), **settings) as sound:
            for first in range(0, len(samples), 1 << 16):
                sound.write(samples[first : first + (1 << 16)])
        return path
    rows = np.ascontiguousarray(np.atleast_2d(samples.T), np.float32)
    layout = ["mono", "stereo"][len(rows) - 1]
    with av.open(str(path), "w", options=options) as container:
        sound = container.add_stream(codec, rate, layout=layout, bit_rate=48000)
        if picture_seconds:
            picture = container.add_stream("mpeg4", 5, width=32, height=32)
            for number in range(5 * picture_seconds):
                frame = av.VideoFrame.from_ndarray(np.full((32, 32, 3), number % 256, np.uint8), "rgb24")
                container.mux(picture.encode(frame))
            container.mux(picture.encode(None))
        frame = av.AudioFrame.from_ndarray(rows, "fltp", layout)
        frame.rate, frame.pts = rate, round(late * rate)
        container.mux([*sound.encode(frame), *sound.encode(None)])
    return path


def shortened_sphere(samples, rate):
    """Mono 16-bit samples in NIST's SPHERE, coded with shorten's first version and no prediction."""

    def rice(value, bits):
        return "0" * (value >> bits) + "1" + (f"{value % (1 << bits):0{bits}b}" if bits else "")

    def number(value):
        return rice(value.bit_length(), 2) + rice(value, value.bit_length())

    # Little-endian 16-bit, one channel, blocks of 256, no LPC, no running mean, no bytes to skip.
    bits = "".join(map(number, (5, 1, 256, 0, 0, 0)))
    for block in samples.reshape(-1, 256).tolist():
        bits += rice(0, 2) + rice(12, 3) + "".join(rice(2 * x if x >= 0 else -2 * x - 1, 13) for x in block)
    bits += rice(4, 2)
    bits += "0" * (-len(bits) % 32)
    fields = f"channel_count -i 1\nsample_count -i {len(samples)}\nsample_rate -i {rate}\nsample_n_bytes -i 2\n"
    header = f"NIST_1A\n   1024\n{fields}sample_byte_format -s2 01\nsample_coding -s26 pcm,embedded-shorten-v2.00\n"
    return f"{header}end_head\n".encode().ljust(1024) + b"ajkg\1" + int(bits, 2).to_bytes(len(bits) // 8)
