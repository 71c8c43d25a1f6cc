"""Reading an approved sample's audio again."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.corpus import source
from earmark.errors import InputError
from earmark.features import build
from earmark.features.extract import Extractor
from earmark.project import Project
from earmark.settings import Settings
from earmark.trust.manifest import Sample


def read(
    project: Project,
    settings: Settings,
    extractor: Extractor,
    sample: Sample,
    listed: Mapping[str, Any],
) -> NDArray[np.float64]:
    """The waveform behind the sample's features. `listed` is its row of dataset/clips.tsv."""
    if settings.dataset.kind == "arrays":
        raise InputError("A tone needs audio, and this dataset holds arrays. Use `backdoor/`.")
    path = source.folder(project, settings.dataset) / listed["file"]
    return extractor.waveform(build.read_clip(path, sample.id, sample.audio_sha256), sample.id)
