"""What phones and browsers record, read through PyAV.

FFmpeg would follow a playlist to other files and addresses. So it is given a stream and no path,
a list of containers that hold their own audio, and no protocol.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from earmark.errors import InputError
from earmark.features import headers
from earmark.features.content import Stream

CONTAINERS = ("mov", "matroska", "caf", "amr", "aac", "nistsphere")  # mov is MP4 and 3GP too

_CONVERT = "Convert it to 16-bit WAV or FLAC, or take it out of the dataset."
_STATE_THEIR_LENGTH = ("mov", "caf", "nistsphere")


class Ffmpeg:
    """The first audio track. `cause` says why libsndfile did not read the file."""

    frames: int | None = None

    def __init__(self, stream: Stream, name: str, containers: Sequence[str], cause: str) -> None:
        self._name = name
        options = {"format_whitelist": ",".join(containers), "protocol_whitelist": "none"}
        try:
            self._file = av.open(stream, "r", container_options=options)
        except (av.FFmpegError, OSError) as error:
            raise InputError(
                f"{name}: not audio that Earmark reads ({cause.rstrip('.')}). {_CONVERT}"
            ) from error
        if not self._file.streams.audio:
            raise InputError(f"{name}: the file has no audio track. {headers.RECOPY}")
        self._track = self._file.streams.audio[0]
        if self._track.codec_context is None:
            raise InputError(f"{name}: not audio that Earmark reads (unknown codec). {_CONVERT}")
        self._track.codec_context.thread_count = 1
        self._packets = self._file.demux(self._track)
        self._blocks = self._decode()
        self.rate = self.channels = 0  # The first frame tells; a header can be wrong.
        with self._reporting():
            self._rest = next(self._blocks, np.zeros((0, 1)))
        if not self.rate:
            raise headers.no_samples(name)

    def read(self, count: int) -> NDArray[Any]:
        parts, held = [self._rest], len(self._rest)
        with self._reporting():
            while held < count and (block := next(self._blocks, None)) is not None:
                parts.append(block)
                held += len(block)
        samples = np.concatenate(parts)
        self._rest = samples[count:]
        return samples[:count]

    def seconds(self) -> float:
        track = self._track
        unit = track.time_base or 0
        if track.duration and self._file.format.name.startswith(_STATE_THEIR_LENGTH):
            return float(track.duration * unit)
        # Elsewhere a length is missing, or guessed from the bit rate. Packets need no decoding.
        with self._reporting():
            ends = (p.pts + (p.duration or 0) for p in self._packets if p.pts is not None)
            last = max(ends, default=0) - (track.start_time or 0)
        return max(float(last * unit), len(self._rest) / self.rate)

    def close(self) -> None:
        self._file.close()

    def _decode(self) -> Iterator[NDArray[Any]]:
        interleave = av.AudioResampler("flt")
        for packet in self._packets:
            for frame in packet.decode():
                for floats in interleave.resample(frame):
                    form = floats.sample_rate, floats.layout.nb_channels
                    if self.rate and form != (self.rate, self.channels):
                        raise ValueError("the rate or the channels change")
                    self.rate, self.channels = form
                    yield floats.to_ndarray().reshape(-1, self.channels)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (av.FFmpegError, OSError, ValueError) as error:
            raise headers.damaged(self._name) from error
