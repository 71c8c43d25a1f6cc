"""What a job asks of a cluster: enough for this dataset, and twice as much at each retry."""

import json
from collections.abc import Callable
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
    "analysis": (1500, 10, 2.0),
    "drills": (3000, 30, 0.0),
}


@cache
def _million_values(project: Project, settings: Settings) -> float:
    with suppress(OSError, ValueError, KeyError, TypeError):  # Only a request rests on this.
        return int(json.loads((project.results / "dataset/gate.json").read_bytes())["values"]) / 1e6
    dataset, features = settings.dataset, settings.features
    clips = sum(1 for _ in walk.files(source.folder(project, dataset), project.own_folders))
    frames = dataset.seconds * 1000 / features.hop_ms
    return (clips or dataset.clips) * features.mels * frames / 1e6


def resources(project: Project, settings: Settings, work: str) -> dict[str, Any]:
    megabytes, minutes, pace = _BASE[work]
    if work == "training":
        pace *= settings.train.epochs * max(1, max(settings.model.channels) / 128) ** 2

    def scaled(base: float, per_million: float, most: float) -> Callable[..., int]:
        def request(wildcards: Any, attempt: int) -> int:
            extra = min(per_million * _million_values(project, settings), most)
            return int((base + extra) * 2 ** (attempt - 1))

        return request

    needs: dict[str, Any] = {
        "mem_mb": scaled(megabytes, 4, most=2000),  # Past that, features are streamed.
        "runtime": scaled(minutes, pace / 60, most=7 * 24 * 60),
    }
    if settings.train.device == "cuda" and work in ("training", "inference"):
        needs["gpu"] = 1
    return needs
