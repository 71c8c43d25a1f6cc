import av
import numpy as np
import pytest


@pytest.fixture
def phone(tmp_path):
    """Encode [frames] or [frames, 2] as a phone would, and return the file's path."""

    def encode(samples, container, codec, rate=16000, **options):
        path, planes = tmp_path / f"{codec}.{container}", np.atleast_2d(samples.T)
        layout = "mono" if len(planes) == 1 else "stereo"
        with av.open(path, "w", format=container, options=options) as file:
            track = file.add_stream(codec, rate=rate, layout=layout)
            floats = np.ascontiguousarray(planes, np.float32)
            frame = av.AudioFrame.from_ndarray(floats, format="fltp", layout=layout)
            frame.sample_rate, frame.pts = rate, 0
            for packet in (*track.encode(frame), *track.encode(None)):
                file.mux(packet)
        return path

    return encode
