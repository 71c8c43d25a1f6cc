import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import load, save

from earmark.errors import InputError
from earmark.features.extract import Extractor
from earmark.ridge import description
from earmark.ridge.description import Description, describe
from earmark.ridge.labelled import Labelled, gather
from earmark.ridge.views import views
from earmark.settings import Features


def test_a_saved_description_gives_new_clips_the_same_vectors(scene):
    clips, _ = scene(sizes=(40, 20, 20))
    encoded = np.random.default_rng(0).standard_normal((80, 7), np.float32)
    fitted = Description.fit(clips, encoded, among=np.arange(60))
    again = Description.from_arrays(load(save(fitted.arrays() | {"model": np.zeros(1)})))
    expected = fitted.apply(clips, encoded)[70:]
    assert again.apply(clips[70:], encoded[70:]) == pytest.approx(expected, abs=1e-4)
    for others in ((clips,), (clips[:, :16], encoded)):
        with pytest.raises(InputError, match="differ in shape or in encoder"):
            again.apply(*others)


def test_a_large_corpus_is_read_a_little_at_a_time(scene, monkeypatch):
    clips, _ = scene(shape=(64, 100))
    reads = []

    class OnDisk:
        shape = clips.shape

        def __len__(self):
            return len(clips)

        def __getitem__(self, index):
            reads.append(len(index))
            return clips[index]

    monkeypatch.setattr(description, "LANDMARKS", 50)
    assert describe(OnDisk()).shape == (500, 50)
    assert max(reads) < 100


@settings(max_examples=25)
@given(st.tuples(st.integers(1, 140), st.integers(1, 30)), st.sampled_from([1e-6, 1e6]))
def test_any_shape_is_described_and_units_do_not_matter(shape, scale):
    clips = np.random.default_rng(0).standard_normal((12, *shape), np.float32)
    rows, scaled = describe(clips), describe(clips * scale)
    assert np.isfinite(rows).all()
    if min(shape) > 8:
        assert scaled @ scaled.T == pytest.approx(rows @ rows.T, abs=0.05)


def test_words_are_recognised_from_a_speaker_who_was_never_heard(real_data):
    paths = sorted((real_data / "spoken-digits").glob("*_?.flac"))
    extract = Extractor(Features(), 1.0)
    clips = np.array([extract(path.read_bytes(), path.name) for path in paths])
    digits, speakers, _ = zip(*(path.name.split("_") for path in paths), strict=True)
    data = Labelled.fit(describe(clips), digits, speakers)
    residuals = data.targets - data.ridge.fitted(data.targets)
    errors = data.ridge.leave_each_out_errors(gather(data.groups), residuals)
    assert np.mean((data.targets - errors).argmax(1) == data.classes) > 0.85


@pytest.mark.parametrize("shape", [(128, 60), (24, 30), (3, 5), (1, 40)])
def test_torch_gives_the_same_vectors_even_where_clips_rest_on_a_floor(scene, shape):
    clips, _ = scene(sizes=(30, 15, 15), shape=shape)
    clips[:, shape[0] // 2 + 1 :] = clips[:20, :, shape[1] // 2 :] = clips[0] = -80.3
    fitted = Description.fit(clips, among=np.arange(1, 60))
    found = torch.hstack([view for _, view in views(torch.from_numpy(clips))])
    assert fitted.of_views(found).numpy() == pytest.approx(fitted.apply(clips), abs=2e-3)
