import io
import struct

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from earmark.errors import InputError
from earmark.features import decode
from earmark.features.recording import Recording

RATE = 16000
TONE = 0.4 * np.sin(2 * np.pi * 440 * np.arange(RATE) / RATE)
NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, 3 * RATE)
LOSSLESS = ["WAV", "WAVEX", "RF64", "W64", "AIFF", "AU", "CAF", "FLAC", "NIST"]


def encoded(samples, format="WAV", subtype=None, rate=RATE, **options):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=format, **options)
    return file.getvalue()


def saved(values):
    file = io.BytesIO()
    np.save(file, values)
    return file.getvalue()


def with_sizes(wav, riff, data):
    return wav[:4] + struct.pack("<I", riff) + wav[8:40] + struct.pack("<I", data) + wav[44:]


def with_frames(flac, frames):
    return flac[:22] + struct.pack(">I", frames) + flac[26:]


def duration(path):
    return Recording(path, path.name).header().seconds


def refusal(data, read=decode.audio):
    with pytest.raises(InputError) as caught:
        read(data, "bus/a clip")
    message = str(caught.value)
    assert message.startswith("bus/a clip: ") and "\n" not in message
    return message


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
@pytest.mark.parametrize("format", LOSSLESS)
def test_lossless_formats_give_the_exact_mean_of_the_channels(format, subtype):
    pcm = np.random.default_rng(1).integers(-32768, 32768, (501, 2), dtype=np.int16)
    wave, rate = decode.audio(encoded(pcm, format, subtype), "clip")
    assert rate == RATE
    np.testing.assert_array_equal(wave, pcm.mean(axis=1) / 32768)


@pytest.mark.parametrize(
    ("format", "subtype"),
    [("OGG", "VORBIS"), ("OGG", "OPUS"), ("MP3", None), ("WAV", "ALAW"), ("WAV", "GSM610")],
)
def test_lossy_formats_come_close(format, subtype):
    wave, _ = decode.audio(encoded(TONE, format, subtype), "clip")
    assert np.std(wave[: len(TONE)] - TONE) < 0.05


def test_real_wav_layouts_load_or_are_refused_by_name(real_data):
    paths = sorted((real_data / "wav-formats").glob("*.wav"))
    wide = [path for path in paths if path.stem.endswith(("36bit", "45bit", "53bit", "5S-64bit"))]
    assert (len(paths), len(wide)) == (18, 4)
    for path in paths:
        if path in wide:
            assert "unimplemented format" in refusal(path.read_bytes())
            continue
        expected, rate = soundfile.read(path, always_2d=True)
        wave, _ = decode.audio(path.read_bytes(), path.name)
        np.testing.assert_allclose(wave, expected.mean(axis=1), atol=1e-15)
        assert duration(path) == len(expected) / rate


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"<html>404 Not Found</html>", "not audio"),
        (b"\0\5\26\7\0\2\0\0Mac OS X        " + bytes(4072), "not audio"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:1\n", "`git lfs pull`"),
        (encoded(np.zeros(0)), "no samples"),
        (encoded(np.array([0, np.nan]), subtype="FLOAT"), "not finite"),
        (encoded(np.array([0, -np.inf]), subtype="FLOAT"), "not finite"),
        (encoded(np.array([0, 1e200]), subtype="DOUBLE"), "not finite"),
        (encoded(np.zeros(6010), rate=10), "limit of 600 s"),
        (encoded(TONE, rate=2_000_000), "limit of 768,000 Hz"),
        # Only the header is long, so these are refused before any decoding.
        (with_frames(encoded(TONE, "FLAC"), 601 * RATE), "limit of 600 s"),
        (with_frames(encoded(TONE, "FLAC", rate=192000), 400 * 192000), "limit of 350 s"),
        (with_frames(encoded(np.zeros(6010), "FLAC", rate=10), 0), "limit of 600 s"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(data, cause):
    assert cause in refusal(data)


def test_a_file_over_the_size_limit_is_refused():
    assert "256 MiB" in refusal(bytes(decode.MAX_BYTES + 1))


@pytest.mark.parametrize("missing", [10, 3000])
@pytest.mark.parametrize("format", [*LOSSLESS, "OGG", "MP3"])
def test_a_cut_file_is_refused(format, missing):
    assert "truncated" in refusal(encoded(NOISE, format)[:-missing])


def test_a_size_a_few_bytes_over_is_a_miscount_and_no_cut():
    wav = encoded(TONE)
    whole = decode.audio(wav, "clip")[0]
    for riff, data in ((len(wav) - 8, len(wav) - 28), (len(wav) + 36, len(wav))):
        np.testing.assert_array_equal(decode.audio(with_sizes(wav, riff, data), "clip")[0], whole)
    assert "truncated" in refusal(with_sizes(wav, len(wav) - 8, 2 * len(wav)))


@pytest.mark.parametrize("at", [36, None])
def test_a_short_peak_chunk_is_passed_over(at):
    wav = encoded(np.stack([TONE, TONE], 1))
    peak, at = b"PEAK" + struct.pack("<IIIfI", 16, 1, 0, 0.4, 0), at or len(wav)
    odd = wav[:4] + struct.pack("<I", len(wav) + 16) + wav[8:at] + peak + wav[at:]
    np.testing.assert_array_equal(decode.audio(odd, "clip")[0], decode.audio(wav, "clip")[0])


@pytest.mark.parametrize(("gain", "offset"), [(-1, 0), (-0.9, 0), (-1, 0.3)])
def test_channels_that_cancel_give_the_loudest_one(gain, offset):
    pair = np.stack([TONE, gain * TONE + NOISE[:RATE] / 100], 1) + offset
    wave, _ = decode.audio(encoded(pair, subtype="DOUBLE"), "clip")
    np.testing.assert_array_equal(wave, pair[:, 0])


@given(st.integers(2, 8), st.floats(-0.5, 1), st.integers(0, 99))
def test_channels_that_do_not_cancel_are_averaged(channels, gain, seed):
    samples = np.random.default_rng(seed).normal(0, 0.1, (400, channels))
    samples[:, 1] = gain * samples[:, 0]
    np.testing.assert_allclose(decode.mono(samples, "clip"), samples.mean(axis=1), atol=1e-15)


def test_a_cut_is_found_behind_long_metadata():
    wav = encoded(TONE, endian="BIG")
    notes = (b"note" + struct.pack(">I", 3) + b"abc\0") * 300
    assert "truncated" in refusal((wav[:36] + notes + wav[36:])[:-2])
    tagged = b"ID3\3\0\0\0\0\2\0" + bytes(256) + encoded(NOISE, "MP3")
    assert len(decode.audio(tagged, "clip")[0]) == len(NOISE)
    assert "truncated" in refusal(tagged[:-10])


def test_an_mp3_with_no_length_header_is_read_in_full():
    steady = encoded(NOISE, "MP3", bitrate_mode="CONSTANT", compression_level=0.5)
    tagged = steady.replace(b"Info", bytes(4)) + b"TAG" + bytes(125)
    assert len(decode.audio(tagged, "clip")[0]) >= len(NOISE)
    varying = encoded(NOISE, "MP3").replace(b"Xing", bytes(4))
    assert len(decode.audio(varying, "clip")[0]) >= len(NOISE)


@pytest.mark.parametrize(
    "data",
    [
        with_sizes(encoded(TONE), 0, 0),
        with_sizes(encoded(TONE), 36, 0),
        with_sizes(encoded(TONE), 0xFFFFFFFF, 0xFFFFFFFF),
        with_sizes(encoded(TONE), 0x7FFFF024, 0x7FFFF000),
        with_frames(encoded(TONE, "FLAC"), 0),
    ],
    ids=["zeros", "bare header", "all ones", "2 GiB", "flac"],
)
def test_a_file_written_to_a_pipe_is_read_in_full(data, tmp_path):
    np.testing.assert_allclose(decode.audio(data, "clip")[0], TONE, atol=1 / 32768)
    (tmp_path / "clip").write_bytes(data)
    assert duration(tmp_path / "clip") == 1


def test_duration_trusts_the_header_and_names_a_bad_file(tmp_path):
    path = tmp_path / "clip.flac"
    with pytest.raises(InputError, match=r"clip\.flac cannot be read \(No such file"):
        duration(path)
    path.write_bytes(b"text")
    with pytest.raises(InputError, match=r"clip\.flac: not audio"):
        duration(path)
    path.write_bytes(with_frames(encoded(TONE, "FLAC"), 3600 * RATE))
    assert duration(path) == 3600


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("format", [*LOSSLESS, "OGG", "MP3", "npy"])
@given(changes=st.dictionaries(st.integers(0, 110), st.integers(0, 255), min_size=1, max_size=4))
def test_a_damaged_header_gives_finite_values_or_a_message(format, changes):
    is_array = format == "npy"
    data = bytearray(saved(np.eye(9)) if is_array else encoded(TONE[:800], format))
    for at, byte in changes.items():
        data[at] = byte
    try:
        values = decode.array(bytes(data), "x") if is_array else decode.audio(bytes(data), "x")[0]
    except InputError as error:
        assert str(error).startswith("x: ") and "\n" not in str(error)
    else:
        assert values.size and np.isfinite(values).all()


@pytest.mark.parametrize("dtype", ["?", "u1", ">i2", "f2", ">f4", "f8"])
def test_arrays_of_any_real_type_and_order_become_float32(dtype):
    values = np.arange(12).reshape(3, 4).astype(dtype, order="F")
    result = decode.array(saved(values), "a.npy")
    assert result.dtype == np.float32 and result.flags.c_contiguous
    np.testing.assert_array_equal(result, values)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"1,2\n3,4\n", "not a .npy"),
        (saved(np.zeros(4)), "shape (4,)"),
        (saved(np.zeros((2, 2, 3))), "shape (2, 2, 3)"),
        (saved(np.zeros((0, 3))), "shape (0, 3)"),
        (saved(np.eye(2, dtype=complex)), "complex128"),
        (saved(np.eye(2, dtype=object)), "object"),
        (saved(np.eye(2))[:-1], "truncated"),
        (saved(np.full((2, 2), np.nan)), "not finite"),
        (saved(np.full((2, 2), 1e39)), "not finite"),
        (saved(np.zeros((2049, 2048), "u1"))[:128], "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_array_is_refused_with_its_cause(data, cause):
    assert cause in refusal(data, decode.array)
