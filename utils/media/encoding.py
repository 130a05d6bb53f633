"""Writing audio."""

import io

import av

from utils.media.decoder import Samples


def _encoded(samples: Samples, rate: int, kind: str, codec: str, bit_rate: int = 0) -> bytes:
    frame = av.AudioFrame.from_ndarray(samples.astype("float32")[None], "flt", "mono")
    frame.rate, frame.pts, content = rate, 0, io.BytesIO()
    with av.open(content, "w", kind) as container:
        stream = container.add_stream(codec, rate, layout="mono", bit_rate=bit_rate)
        assert isinstance(stream, av.AudioStream)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return content.getvalue()


def as_mp3(samples: Samples, rate: int, bit_rate: int) -> bytes:
    return _encoded(samples, rate, "mp3", "libmp3lame", bit_rate)


def as_wav(samples: Samples, rate: int) -> bytes:
    """Of floats, so that nothing is rounded."""
    return _encoded(samples, rate, "wav", "pcm_f32le")
