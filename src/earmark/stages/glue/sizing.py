"""What a job asks of a cluster: enough for this dataset, and twice as much at each retry."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from earmark.corpus import source, walk
from earmark.project import Project
from earmark.settings import Settings

# Megabytes and minutes to start with, and seconds for a million feature values. The rates are
# about a fifth of what one current core does, so that a slow node still finishes.
_BASE = {
    "features": (2000, 10, 0.5),
    "training": (1500, 10, 0.5),
    "inference": (1500, 10, 0.2),
    "encoding": (1500, 10, 10.0),
    "analysis": (1500, 10, 2.0),
    "drills": (3000, 30, 0.0),
}
_ON_GPU = "training", "inference"
# Among a profile's default resources, what each of these stands for in a job that uses a GPU.
_FOR_GPU_JOBS = {
    "gpu_partition": "slurm_partition",
    "gpu_account": "slurm_account",
    "gpu_qos": "qos",
    "gpu_type": "gpu_model",
}
# SLURM never starts a job that asks for more than its partition allows, and a training resumes.
_LONGEST = 24 * 60


@cache
def _estimate(project: Project, settings: Settings) -> float:
    dataset, features = settings.dataset, settings.features
    clips = sum(1 for _ in walk.files(source.folder(project, dataset), project.own_folders))
    frames = dataset.seconds * 1000 / features.hop_ms
    return (clips or dataset.clips) * features.mels * frames


def _million_values(project: Project, settings: Settings) -> float:
    """Not cached: the gate's count may arrive during the run, after a download."""
    with suppress(OSError, ValueError, KeyError, TypeError):  # Only a request rests on this.
        return int(json.loads((project.results / "dataset/gate.json").read_bytes())["values"]) / 1e6
    return _estimate(project, settings) / 1e6


def resources(
    project: Project,
    settings: Settings,
    site: Mapping[str, Callable[..., Any]],
    work: str | Callable[[Any], str],
) -> dict[str, Any]:
    """A rule's `resources`. `work` is a kind in `_BASE`, or a function from wildcards to one.

    `site` holds the profile's default resources.
    """

    def kind(wildcards: Any) -> str:
        return work if isinstance(work, str) else work(wildcards)

    def memory(wildcards: Any, attempt: int) -> int:
        megabytes, _, _ = _BASE[kind(wildcards)]
        held = min(4 * _million_values(project, settings), 2000)  # Past that, features stream.
        return int(megabytes + held) << (attempt - 1)

    def time(wildcards: Any, attempt: int) -> int:
        _, minutes, pace = _BASE[kind(wildcards)]
        if kind(wildcards) == "training":
            pace *= settings.train.epochs * max(1, max(settings.model.channels) / 128) ** 2
        needed = minutes + pace * _million_values(project, settings) / 60
        return min(int(needed) << (attempt - 1), _LONGEST)

    def gpus(wildcards: Any) -> int:
        return int(kind(wildcards) in _ON_GPU)

    def placed(on_gpu: str, otherwise: str) -> Callable[..., Any]:
        def value(wildcards: Any, **job: Any) -> Any:
            given = site.get(on_gpu if gpus(wildcards) else otherwise)
            return given and given(wildcards, **job)

        return value

    needs: dict[str, Any] = {"mem_mb": memory, "runtime": time}
    places = {usual: placed(name, usual) for name, usual in _FOR_GPU_JOBS.items() if name in site}
    if settings.train.device == "cuda" or (settings.train.device == "auto" and places):
        needs |= {"gpu": gpus, **places}
    return needs
