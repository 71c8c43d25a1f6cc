"""The code behind `model.factory`, found without running it."""

import sys
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from modulefinder import ModuleFinder
from pathlib import Path

from earmark import files


def _source(factory: str) -> tuple[Path, Path] | None:
    """The factory's file, and the folder that its own imports start from."""
    place = factory.rpartition(":")[0]
    if place.endswith(".py"):
        return Path(place).absolute(), Path(place).absolute().parent
    within, spec = None, None
    for part in place.split("."):
        if (spec := PathFinder.find_spec(part, within)) is None:
            return None
        within = list(spec.submodule_search_locations or [])
    if spec is None or spec.origin is None:
        return None
    path = Path(spec.origin)
    return path, path.parents[place.count(".") + (path.name == "__init__.py")]


@cache
def digest(factory: str | None) -> str | None:
    """One hash of the factory's file and of the user's own modules that it imports."""
    if factory is None or (found := _source(factory)) is None:
        return None
    path, folder = found
    finder = ModuleFinder([] if folder.name.endswith("-packages") else [str(folder)])
    with suppress(OSError, SyntaxError, ImportError):  # The trainer says what is wrong.
        finder.run_script(str(path))
        used = (vars(module)["__file__"] for module in finder.modules.values())
        return files.sha256(files.compact(sorted(map(files.sha256_file, filter(None, used)))))
    return None


def expose(factory: str | None) -> None:
    """Let the factory import the files beside it. They come last, so they shadow no library."""
    if factory and (found := _source(factory)):
        sys.path.append(str(found[1]))
