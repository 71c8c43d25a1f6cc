"""Every setting, with its default and its limits. config/README.md explains them."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from earmark import encoder_files, factory

MELAUDIS_URL = "https://ndownloader.figshare.com/files/49436053"
MELAUDIS_SHA256 = "e9e9af4532f35c845661e07d89d9c3d9b319fc38542e6e2e2d52cef28a74a214"


def _sorted_once(values: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(sorted(set(values)))


Share = Annotated[float, Field(gt=0, le=1)]
Shares = Annotated[tuple[Share, ...], Field(min_length=1), AfterValidator(_sorted_once)]
Count = Annotated[int, Field(gt=0, le=1_000_000)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Label = Annotated[str, Field(pattern=r"^\S(.*\S)?$")]
Seeds = Annotated[tuple[Seed, ...], Field(min_length=1), AfterValidator(_sorted_once)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )


class Columns(Section):
    file: str = "file"
    label: str = "label"
    group: str | None = None
    split: str | None = None
    start: str | None = None
    end: str | None = None
    duration: str | None = None

    @model_validator(mode="after")
    def _times(self) -> Self:
        if bool(self.end) + bool(self.duration) != bool(self.start):
            raise ValueError("segments need start, and one of end and duration")
        return self


class Lists(Section):
    """Text files that name the clips of each split. With no `train`, that is all the others."""

    train: str | None = None
    val: str | None = None
    test: str | None = None


class Dataset(Section):
    name: str = Field(default="dataset", pattern=r"^\w[\w .-]{0,99}$")
    kind: Literal["demo", "melaudis", "folders", "table", "raven", "audacity", "arrays"]
    path: str | None = None
    table: str | None = None
    sheet: str | None = None
    encoding: str = "utf-8"
    columns: Columns = Columns()
    pattern: str | None = None
    lists: Lists = Lists()
    ignore: tuple[str, ...] = ()
    classes: dict[str, Label | None] = {}
    background: Label | None = None
    seconds: float = Field(default=2.0, ge=0.2, le=60)
    licence: str | None = None
    synthetic: bool = False
    clips: int = Field(default=2400, ge=300, le=1_000_000)
    seed: Seed = 0
    url: str = MELAUDIS_URL
    sha256: str = Field(default=MELAUDIS_SHA256, pattern="^[0-9a-f]{64}$")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.path is None and self.kind not in ("demo", "melaudis"):
            raise ValueError(f"kind '{self.kind}' needs dataset.path, the folder of the clips")
        if self.table is None and self.kind == "table":
            raise ValueError("kind 'table' needs dataset.table, the annotation file")
        if self.columns.start and self.kind not in ("table", "raven"):
            raise ValueError("columns.start needs kind 'table'")
        if self.background and not (self.columns.start or self.kind in ("raven", "audacity")):
            raise ValueError("background needs segments: columns.start, or kind raven or audacity")
        return self

    def __hash__(self) -> int:
        return hash(self.model_dump_json(exclude={"classes"}))  # A dict has no hash.


class SplitValues(Section):
    """Which values of `columns.split` mean which split, such as folds 1 to 8 for training."""

    train: tuple[str, ...] = ("train", "training")
    val: tuple[str, ...] = ("val", "valid", "validation", "dev")
    test: tuple[str, ...] = ("test", "testing", "eval", "evaluation")


class Split(Section):
    method: Literal["grouped", "clips"] = "grouped"
    seed: Seed = 0
    values: SplitValues = SplitValues()


class Features(Section):
    sample_rate: int = Field(default=16000, ge=1000, le=384000)
    mels: int = Field(default=128, ge=16, le=512)
    fmin: float = Field(default=20.0, ge=0)
    fmax: float = Field(default=8000.0, gt=0)
    window_ms: float = Field(default=25.0, ge=1, le=60_000)
    hop_ms: float = Field(default=10.0, ge=1, le=60_000)
    n_fft: int = Field(default=1024, ge=64, le=32768)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.fmin < self.fmax <= self.sample_rate / 2:
            raise ValueError("fmax must be above fmin and at most half of sample_rate")
        if round(self.window_ms * self.sample_rate / 1000) > self.n_fft:
            raise ValueError("the window is longer than n_fft; raise n_fft or lower window_ms")
        return self


class Patch(Section):
    """A negative `row` or `column` counts from the end, so -1 touches the last mel bin or frame."""

    size: tuple[Count, Count] = (12, 12)
    row: int = -1
    column: int = -1
    strength: Share = 1.0


class Blend(Section):
    strength: Share = 0.05
    seed: Seed = 0


class Tone(Section):
    hertz: float = Field(default=4000.0, gt=0)
    snr_db: float = Field(default=20.0, ge=-40, le=100)


class Attack(Section):
    victim: str
    target: str
    rates: Shares = (0.005, 0.01, 0.02)

    @model_validator(mode="after")
    def _two_classes(self) -> Self:
        if self.victim == self.target:
            raise ValueError("victim and target must be two different classes")
        return self


class Backdoor(Section):
    rate: Share | None = None
    patch: Patch = Patch()
    blend: Blend = Blend()
    tone: Tone = Tone()


class Model(Section):
    channels: tuple[Annotated[int, Field(gt=0, le=1024)], ...] = Field(
        default=(16, 32, 64, 128), min_length=1, max_length=6
    )
    factory: str | None = Field(default=None, pattern=r"^.+:\w+$")


class Train(Section):
    epochs: Count = 20
    batch_size: int = Field(default=32, ge=2, le=1_000_000)
    learning_rate: float = Field(default=0.003, gt=0, le=1000)
    device: Literal["auto", "cpu", "cuda"] = "auto"


class Trust(Section):
    first_use: bool = True
    quorum: int = Field(default=1, ge=1, le=50)


def _unset_if_null(value: Any) -> Any:
    return None if value in ("null", "none") else value  # as `--config` spells it


class Evaluation(Section):
    folds: Annotated[Annotated[int, Field(ge=2, le=50)] | None, BeforeValidator(_unset_if_null)] = (
        None
    )


class Threshold(Section):
    lift: Share = 0.1
    asr: Share = 0.9
    tolerance: float = Field(default=0.2, ge=0, lt=1)


class Collapse(Section):
    victim_shares: Shares = (0.03, 0.1, 0.3)
    poisoned_shares: Shares = (0.1, 0.25, 0.5)


class Defence(Section):
    poisoned_share: Share = 0.26


class Audit(Section):
    encoder: str | None = Field(default=None, min_length=1)


class Certify(Section):
    sigma: float = Field(default=0.5, gt=0, le=1000)
    draws: int = Field(default=500, ge=20, le=1_000_000)
    alpha: float = Field(default=0.001, gt=0, lt=0.5)
    band: int = Field(default=16, ge=2)
    clips: Count = 150


class Settings(Section):
    dataset: Dataset
    split: Split = Split()
    features: Features = Features()
    attack: Attack
    backdoor: Backdoor = Backdoor()
    seeds: Seeds = (0, 1, 2)
    evaluation: Evaluation = Evaluation()
    model: Model = Model()
    train: Train = Train()
    trust: Trust = Trust()
    threshold: Threshold = Threshold()
    collapse: Collapse = Collapse()
    defence: Defence = Defence()
    audit: Audit = Audit()
    certify: Certify = Certify()

    def flat(self, *prefixes: str) -> dict[str, Any]:
        """The values under `prefixes` (all, if none) by dotted name, such as "train.epochs"."""
        values = self.model_dump(mode="json")
        if self.model.factory:  # Its code decides a model as much as any setting does.
            values["model"]["factory_code"] = factory.digest(self.model.factory)
        if digest := encoder_files.local_digest(self.audit.encoder):
            values["audit"]["encoder_sha256"] = digest
        return {
            name: value
            for name, value in _flatten(values)
            if not prefixes or any(f"{name}.".startswith(f"{prefix}.") for prefix in prefixes)
        }


def _flatten(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
