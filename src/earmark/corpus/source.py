"""Where a dataset's files are, and making or fetching those that Earmark provides."""

import secrets
import shutil
from pathlib import Path

from earmark import parallel
from earmark.progress import Progress
from earmark.project import Project
from earmark.settings import Dataset


def provided(dataset: Dataset) -> bool:
    """Whether Earmark itself makes or downloads the dataset."""
    return dataset.kind == "demo" or dataset.path is None


def folder(project: Project, dataset: Dataset) -> Path:
    """Provided data lies outside results/, so that no rerun ever writes over an edit to it."""
    if dataset.path is not None:
        return project.root / Path(dataset.path).expanduser()
    recipe = f"-{dataset.clips}-{dataset.seconds:g}s-seed-{dataset.seed}"
    usual = dataset.kind != "demo" or recipe == "-2400-1s-seed-0"
    return project.root / "data" / (dataset.kind if usual else dataset.kind + recipe)


def provide(project: Project, dataset: Dataset) -> None:
    """Synthesise the demo or download MELAUDIS, unless it is there."""
    place = folder(project, dataset)
    if not provided(dataset) or (place.exists() and any(place.iterdir())):
        return
    if dataset.kind == "melaudis":
        from earmark.corpus.download import download

        download(dataset.url, dataset.sha256, place)
        return
    from earmark.corpus import demo

    draft = place.with_name(f".{secrets.token_hex(8)}.tmp")
    draft.mkdir(parents=True)
    try:
        progress = Progress("synthetic clips:", dataset.clips)
        recipe = dataset.clips, dataset.seconds, dataset.seed
        demo.write(draft, *recipe, workers=parallel.usable_cores(), progress=progress)
        draft.replace(place)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
