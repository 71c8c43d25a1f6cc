import json
import shutil
import sys

import numpy as np
import pytest

from earmark import encoder_files
from earmark.errors import InputError
from earmark.ridge.encoder import Encoder


def tones(*hertz, seconds=0.5, rate=16000):
    time = np.arange(int(seconds * rate)) / rate
    return [(f"{each}.wav", 0.1 * np.sin(2 * np.pi * each * time)) for each in hertz]


@pytest.fixture(scope="module")
def whisper():
    try:
        return Encoder.find("openai/whisper-tiny")
    except InputError as error:
        pytest.skip(str(error))


@pytest.fixture
def own(tmp_path):
    def write(body, arguments="wave, rate"):
        (tmp_path / "ears.py").write_text(f"import numpy as np\ndef hear({arguments}):\n    {body}")
        encoder_files.local_digest.cache_clear()
        return Encoder.find(f"{tmp_path}/ears.py:hear")

    return write


def test_whisper_hears_the_same_at_any_rate_and_from_a_folder(whisper, tmp_path):
    folder = shutil.copytree(whisper.folder, tmp_path / "model")
    (folder / "pytorch_model.bin").write_text("never read")
    local = Encoder.find(str(folder))
    assert local.digest == whisper.digest == encoder_files.local_digest(str(folder))
    low, high = whisper.embed(tones(300, 3000), 2, 16000)
    (again,) = local.embed(tones(300, rate=44100), 1, 44100)
    assert low.shape == (5 * 384,)
    assert np.linalg.norm(again - low) < 0.1 * np.linalg.norm(high - low)
    assert np.isfinite(whisper.embed(tones(300, seconds=30.5), 1, 16000)).all()


@pytest.mark.parametrize(
    ("config", "problem"),
    [
        ({"transformers_weights": "../elsewhere.bin"}, "names weights in ../elsewhere.bin"),
        ({"quantization_config": {"quant_method": "mxfp4"}}, "it is quantised"),
        ({"encoder_layers": 5, "num_hidden_layers": 5}, "its weights lack encoder.layers.4"),
        (
            {"model_type": "unheard", "auto_map": {"AutoConfig": "own.Config"}},
            "could not be loaded",
        ),
    ],
)
def test_a_model_that_needs_more_than_its_safetensors_is_refused(
    whisper, tmp_path, config, problem
):
    for path in encoder_files.model_files(whisper.folder):
        (tmp_path / path.name).symlink_to(path)
    (tmp_path / "config.json").unlink()
    theirs = json.loads((whisper.folder / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(theirs | config))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(InputError, match=problem):
        Encoder.find(str(tmp_path)).embed(tones(300), 1, 16000)
    assert not (tmp_path / "ran").exists()


def test_pickled_weights_are_never_loaded(tmp_path):
    for name in ("config.json", "preprocessor_config.json", "pytorch_model.bin"):
        (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match=r"has no model\.safetensors"):
        Encoder.find(str(tmp_path))


def test_a_missing_extra_or_file_is_named(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(InputError, match=r"pip install '\.\[encoder\]'"):
        Encoder.find("openai/whisper-tiny")
    with pytest.raises(InputError, match="its file is missing"):
        Encoder.find(f"{tmp_path}/absent.py:hear")


def test_a_function_may_give_a_vector_or_frames_and_may_ignore_the_rate(own):
    assert own("return [len(wave), rate]").embed(tones(1), 1, 8000).tolist() == [[8000, 8000]]
    assert own("return [[0, 2], [2, 4]]", "wave").embed(tones(1), 1, 8000).tolist() == [[1, 3]]


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("return 1 / 0", "failed on 300.wav. ZeroDivisionError"),
        ("return [np.nan]", "finite numbers"),
        ("return None", "finite numbers"),
        ("return wave[: wave[:16].argmax()]", r"failed on 900.wav.* values, and \d+ before"),
    ],
)
def test_a_faulty_function_is_blamed_with_the_clip(own, body, problem):
    with pytest.raises(InputError, match=problem):
        own(body).embed(tones(300, 900), 2, 16000)
