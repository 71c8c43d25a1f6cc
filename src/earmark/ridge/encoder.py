"""A pretrained model's embedding of each clip: a Hugging Face model, or the user's own function."""

import inspect
import json
import os
import runpy
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from earmark import encoder_files, factory
from earmark.errors import EarmarkError, InputError
from earmark.features.resample import resample
from earmark.ridge.clips import Floats, Rows

LAYERS = 5  # of a deeper model, evenly spaced ones are kept
WINDOW_SECONDS = 30  # the most that Whisper takes. A longer clip is the mean of equal parts

Embed = Callable[[Floats], Any]


@dataclass(frozen=True)
class Encoder:
    """`name` is the value of `audit.encoder`, and `digest` a hash of all that will be loaded."""

    name: str
    digest: str
    folder: Path | None  # of a model, or None for a function

    @classmethod
    def find(cls, name: str) -> Self:
        """Locate the encoder, and fetch it if it is a model on the hub. Nothing is run yet."""
        if encoder_files.is_function(name):
            if (digest := encoder_files.local_digest(name)) is None:
                raise _error(name, "its file is missing, or is not valid Python. Check the path.")
            return cls(name, digest, None)
        folder = Path(name).expanduser()
        folder = folder if folder.is_dir() else _fetch(name)
        for needed in encoder_files.PATTERNS[:3]:
            if not any(folder.glob(needed)):
                raise _error(
                    name,
                    f"it has no {needed.replace('*', '')}. Choose an audio model with safetensors "
                    "weights, such as openai/whisper-tiny. Pickled weights are never loaded.",
                )
        return cls(name, encoder_files.folder_digest(folder), folder)

    def embed(self, waves: Iterable[tuple[str, Floats]], count: int, rate: int) -> Rows:
        """A row for each of `count` named mono waveforms, which are all of one length."""
        return self.embed_with(self.load(rate), waves, count)

    def load(self, rate: int) -> Embed:
        """The encoder, ready for `embed_with`. Only one thread may use it at a time."""
        with _blamed(self.name, "it could not be loaded"):
            return self._model(self.folder, rate) if self.folder else self._function(rate)

    def embed_with(self, embed: Embed, waves: Iterable[tuple[str, Floats]], count: int) -> Rows:
        """As `embed`, for a caller that loads the encoder once and has many batches."""
        rows = np.empty((count, 0), np.float32)
        for index, (clip, wave) in enumerate(waves):
            with _blamed(self.name, f"it failed on {clip}"):
                row = _vector(embed(wave))
                rows = rows if index else np.empty((count, len(row)), np.float32)
                if row.shape != rows.shape[1:]:
                    raise ValueError(f"it gave {len(row)} values, and {rows.shape[1]} before")
                rows[index] = row
        return rows

    def _function(self, rate: int) -> Embed:
        factory.expose(self.name)
        path, _, name = self.name.rpartition(":")
        defined = runpy.run_path(path)
        if name not in defined:
            raise AttributeError(f"{path} defines no '{name}'")
        extra = (rate,) if len(inspect.signature(defined[name]).parameters) > 1 else ()
        return lambda wave: defined[name](wave.astype(np.float32), *extra)

    def _model(self, folder: Path, rate: int) -> Embed:
        # The library sees a private copy of the hashed files, so it can reach nothing else.
        with tempfile.TemporaryDirectory(prefix="earmark-encoder-") as private:
            for path in encoder_files.model_files(folder):
                shutil.copyfile(path, Path(private, path.name))
            if encoder_files.folder_digest(Path(private)) != self.digest:
                raise _error(self.name, "its files changed while they were read. Run again.")
            return _Pretrained(self.name, Path(private), rate)


class _Pretrained:
    """The mean over time of each of a model's layers."""

    def __init__(self, name: str, folder: Path, rate: int) -> None:
        os.environ["USE_HUB_KERNELS"] = "NO"  # They are code that the library would download.
        try:
            import transformers
        except ImportError:
            raise _error(name, _INSTALL) from None
        _check_weights(name, folder)
        messages: Any = transformers.logging
        messages.set_verbosity_error()
        messages.disable_progress_bar()
        safe: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
        self.extract = transformers.AutoFeatureExtractor.from_pretrained(folder, **safe)
        # Naming the attention keeps a config from naming one that would be downloaded.
        model, loaded = transformers.AutoModel.from_pretrained(
            folder,
            use_safetensors=True,
            attn_implementation="eager",
            dtype="float32",
            output_loading_info=True,
            **safe,
        )
        unused = "decoder.", "masked_spec_embed", "pooler."
        if missing := sorted(key for key in loaded["missing_keys"] if not key.startswith(unused)):
            raise ValueError(f"its weights lack {missing[0]}")
        self.model = (model.get_encoder() if model.config.is_encoder_decoder else model).eval()
        self.whisper = model.config.model_type == "whisper"
        self.positions = self.model.embed_positions.weight if self.whisper else None
        self.rate = rate

    def __call__(self, wave: Floats) -> Floats:
        rate = self.extract.sampling_rate
        wave = resample(np.asarray(wave, np.float64), self.rate, rate)
        parts = np.array_split(wave, -(-len(wave) // (WINDOW_SECONDS * rate)))
        return np.asarray(np.mean([self._layers(part, rate) for part in parts], 0))

    def _layers(self, wave: Floats, rate: int) -> Floats:
        import torch

        unpadded = {"padding": False} if self.whisper else {}
        inputs = self.extract(wave, sampling_rate=rate, return_tensors="pt", **unpadded)
        if self.positions is not None:
            # Whisper insists on 30 s. Cutting its positions instead is faster and hears no padding.
            steps = inputs["input_features"].shape[-1] // 2
            inputs = {"input_features": inputs["input_features"][..., : 2 * steps]}
            self.model.config.max_source_positions = steps
            self.model.embed_positions.weight = torch.nn.Parameter(self.positions[:steps])
            self.model.embed_positions.num_embeddings = steps
        with torch.inference_mode():
            layers = self.model(**inputs, output_hidden_states=True).hidden_states
        kept = np.unique(np.linspace(0, len(layers) - 1, LAYERS).round().astype(int))
        return np.concatenate([layers[index][0].mean(0).flatten().numpy() for index in kept])


_INSTALL = "it needs an optional extra. In Earmark's clone, run `pip install '.[encoder]'`."


def _fetch(name: str) -> Path:
    """The folder of a hub model's files. A copy in the hub's cache needs no network."""
    try:
        from huggingface_hub import snapshot_download
        from huggingface_hub.utils.tqdm import disable_progress_bars
    except ImportError:
        raise _error(name, _INSTALL) from None
    try:
        disable_progress_bars()
        return Path(snapshot_download(name, allow_patterns=list(encoder_files.PATTERNS)))
    except Exception as error:
        raise _error(
            name,
            "it is not a folder or a `file.py:function`, and it could not be fetched from Hugging "
            f"Face ({type(error).__name__}). Check the name, or download the model elsewhere and "
            "give its folder.",
        ) from None


def _check_weights(name: str, folder: Path) -> None:
    """Refuse a model whose own files ask for more than the files that were hashed."""
    config = json.loads((folder / "config.json").read_bytes())
    if config.get("quantization_config"):
        raise _error(name, "it is quantised, which can take downloaded code. Use the plain model.")
    named = [config.get("transformers_weights")]
    for index in folder.glob("*.index.json"):
        named += json.loads(index.read_bytes())["weight_map"].values()
    if others := set(filter(None, named)) - {path.name for path in folder.iterdir()}:
        raise _error(name, f"it names weights in {min(others)}. Use model.safetensors instead.")


def _vector(output: Any) -> Floats:
    """An array or a tensor, [values] or [frames, values], as one vector."""
    values = np.asarray(output.detach().cpu() if hasattr(output, "detach") else output, np.float32)
    if not values.ndim or not values.size or not np.isfinite(values).all():
        raise ValueError("it must give an array of finite numbers")
    return np.asarray(values.reshape(-1, values.shape[-1]).mean(0))


def _error(name: str, problem: str) -> InputError:
    return InputError(f"audit.encoder '{name}': {problem}")


@contextmanager
def _blamed(name: str, what: str) -> Iterator[None]:
    """Other people's code may raise anything, which the user should see without a traceback."""
    try:
        yield
    except EarmarkError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise _error(name, f"{what}. {cause}\nMend it, or unset audit.encoder.") from error
