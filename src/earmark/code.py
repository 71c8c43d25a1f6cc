"""Which of Earmark's own files a module's behaviour rests on, and one hash of them."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from earmark import files

if TYPE_CHECKING:
    from grimp import ImportGraph


@cache
def _imports() -> "ImportGraph":
    from grimp import build_graph

    return build_graph("earmark", exclude_type_checking_imports=True, cache_dir=None)


def _files_of(module: str) -> list[Path]:
    """A package stands for its `__init__.py` and for the templates beside that."""
    path = files.PACKAGE.parent.joinpath(*module.split("."))
    if not path.is_dir():
        return [path.with_suffix(".py")]
    return [path / "__init__.py", *(p for p in path.iterdir() if p.suffix in _TEMPLATES)]


_TEMPLATES = ".html", ".css", ".js"
_hash = cache(files.sha256_file)


def sources(*modules: str) -> list[Path]:
    """The files of these modules and of all that they import, inside functions too."""
    used = set(modules).union(*map(_imports().find_upstream_modules, modules))
    packages = {name.rsplit(".", up)[0] for name in used for up in range(1, name.count(".") + 1)}
    return sorted(path for name in used | packages for path in _files_of(name))


@cache
def digest(*modules: str) -> str:
    """One hash of `sources(*modules)`. A module is named in full, as in "earmark.stages.train"."""
    hashes = {p.relative_to(files.PACKAGE).as_posix(): _hash(p) for p in sources(*modules)}
    return files.sha256(files.compact(hashes))
