import numpy as np
import pytest
import soundfile

from earmark import files
from earmark.dataset.waveforms import Waveforms
from earmark.errors import DigestError
from earmark.features.extract import Extractor
from earmark.features.recording import Span
from earmark.settings import Features
from earmark.trust.manifest import Sample

SPANS = [Span(3, 3.5), Span(0.25, 0.75), Span(1, 1.5)]


@pytest.mark.parametrize("file", ["long.wav", "long.ogg"])
def test_a_segments_waveform_comes_from_the_approved_bytes(tmp_path, file):
    soundfile.write(tmp_path / file, np.random.default_rng(0).normal(0, 0.1, 64000), 16000)
    whole, digest = soundfile.read(tmp_path / file)[0], files.sha256_file(tmp_path / file)
    samples = [Sample(f"{file}{span}", "owl", "train", digest, "") for span in SPANS]
    listed = {sample.id: {"file": file} for sample in samples}
    waveforms = Waveforms(tmp_path, Extractor(Features(), 0.5), listed)

    for sample, (start, end) in zip(samples, SPANS, strict=True):
        expected = whole[round(16000 * start) : round(16000 * end)]
        np.testing.assert_array_equal(waveforms.read(sample), expected)
    with pytest.raises(DigestError, match="has changed"):
        waveforms.read(samples[0]._replace(audio_sha256="0" * 64))
