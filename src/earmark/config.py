"""From config files to checked settings, the same way for the workflow and for commands."""

import re
import reprlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from earmark.errors import InputError, bullets, nearest
from earmark.progress import log
from earmark.project import Project
from earmark.settings import Settings

DEFAULT_FILE = Path("config/config.yaml")
_MOST_BYTES, _MOST_VALUES, _MOST_DEPTH = 2**22, 200_000, 20
_WITHOUT_A_FILE: dict[str, Any] = {"dataset": {"kind": "demo"}, "evaluation": {"folds": 5}}
_BY_KIND: dict[str, dict[str, Any]] = {
    "demo": {
        "dataset": {"name": "demo", "seconds": 1.0, "synthetic": True},
        "attack": {"victim": "Truck", "target": "Car"},
        "model": {"channels": [8, 16, 32, 64]},
    },
    "melaudis": {
        "dataset": {"name": "melaudis", "licence": "CC-BY-4.0"},
        "attack": {"victim": "Truck", "target": "Car"},
    },
}


def merge(base: Mapping[str, Any], over: Mapping[str, Any], name: str = "") -> dict[str, Any]:
    """`base` with the values that `over` sets, at any depth."""
    merged = dict(base)
    for key, value in over.items():
        if isinstance(value, Mapping):
            below = merged.get(key)
            merged[key] = merge(below if isinstance(below, Mapping) else {}, value, key)
        elif name == "classes":
            merged[key] = value  # There, null leaves a class out.
        elif value is not None or not isinstance(merged.get(key, {}), Mapping):
            merged[key] = value  # A heading with nothing under it sets nothing.
    return merged


def read(paths: Sequence[Path | str]) -> dict[str, Any]:
    """The files' values, each file overriding the ones before it."""
    return reduce(merge, map(_read_one, map(Path, paths)), {})


def _read_one(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as stream:
            text = stream.read(_MOST_BYTES + 1)
        _refuse_oversized(path, text)
        values = yaml.safe_load(text) or {}
        _refuse_repeats(path, yaml.compose(text, yaml.SafeLoader))
    except (ValueError, KeyError, AttributeError, OverflowError) as error:  # from PyYAML's types
        raise InputError(
            f"{path} has a date or a number that cannot be read ({error}). Put it in quotes."
        ) from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the config's path.") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML. Mend this and try again:\n{error}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path} holds no settings. Write them as `key: value` lines.")
    return values


def _refuse_oversized(path: Path, text: bytes) -> None:
    """Measure the file from its events, before a few aliases can grow into millions of values."""
    if len(text) > _MOST_BYTES:
        raise InputError(
            f"{path} is over {_MOST_BYTES >> 20} MiB, so it is no config. Name another."
        )
    count, opened = 0, list[tuple[str | None, int]]()
    sizes: dict[str | None, int] = {}
    for event in yaml.parse(text, yaml.SafeLoader):
        fault = ""
        if isinstance(event, yaml.AliasEvent):
            count += sizes.get(event.anchor, 0)
            if any(anchor == event.anchor for anchor, _ in opened):
                fault = f"*{event.anchor} stands inside what it names. Write the value out"
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = count - before
        elif isinstance(event, yaml.ScalarEvent) and re.search("[\0\ud800-\udfff]", event.value):
            fault = "a value holds a NUL or half of a surrogate pair. Remove it"
        if (count := count + 1) > _MOST_VALUES:
            fault = f"with its aliases, it has over {_MOST_VALUES:,} values. Remove some"
        if len(opened) > _MOST_DEPTH:
            fault = f"it is nested over {_MOST_DEPTH} deep, and no setting is. Remove some brackets"
        if fault:
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise InputError(f"{path}, line {line}: {fault}.")


def _refuse_repeats(path: Path, node: yaml.Node | None) -> None:
    """YAML readers keep the last of two equal keys, and silently drop all under the first."""
    seen = set()
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if str(key.value) in seen:
            line = key.start_mark.line + 1
            raise InputError(f"{path}, line {line}: '{key.value}' is set twice. Merge the two.")
        seen.add(str(key.value))
        _refuse_repeats(path, value)


def _dataset(values: Mapping[str, Any], key: str) -> Any:
    section = values.get("dataset")
    return section.get(key) if isinstance(section, Mapping) else None


def resolve(project: Project, given: Mapping[str, Any], sources: Sequence[Any] = ()) -> Settings:
    """`given` over config/config.yaml, unless it names a dataset of its own and so stands alone."""
    values = merge({}, given)
    if _dataset(given, "kind") is None:
        default = project.root / DEFAULT_FILE
        base = _read_one(default) if default.exists() else _WITHOUT_A_FILE
        if _dataset(given, "path") is None or _dataset(base, "kind") != "demo":
            values = merge(base, given)
            sources = [DEFAULT_FILE, *sources] if default.exists() else sources
    values = merge(_BY_KIND.get(str(_dataset(values, "kind")), {}), values)
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        where = " and ".join(map(str, sources)) or "The config"
        where += ", with --config," if given and list(sources) == [DEFAULT_FILE] else ""
        problems = bullets([_problem(detail) for detail in error.errors()])
        raise InputError(f"{where} cannot be used. Mend these settings:\n{problems}") from None


def _problem(detail: ErrorDetails) -> str:
    name = ".".join(map(str, detail["loc"]))
    if detail["type"] == "extra_forbidden":
        section: Any = Settings
        for key in detail["loc"][:-1]:
            section = section.model_fields[key].annotation
        return f"{name} is not a setting. {nearest(str(detail['loc'][-1]), section.model_fields)}"
    if detail["type"] == "missing":
        return f"{name} is missing; add it."
    if detail["type"] == "value_error":
        return f"{name}: {detail['msg'].removeprefix('Value error, ')}."
    advice = {
        "string_type": "Put it in quotes",
        "tuple_type": "Write a list in brackets, such as [0, 1]",
        "float_parsing": "Write a plain number, such as 0.005 for 0.5%",
        "model_type": "Write `key: value` lines under it",
    }.get(detail["type"], detail["msg"])
    return f"{name} is {reprlib.repr(detail['input'])}. {advice}."


def for_command(project: Project, configfiles: Sequence[Path | str] = ()) -> Settings:
    """The settings in `configfiles` or, given none, in whatever the last run here was given."""
    if configfiles:
        return resolve(project, read(configfiles), configfiles)
    last = last_run(project)
    if not last and not (project.root / DEFAULT_FILE).exists():
        raise InputError(
            f"{project.root} has no {DEFAULT_FILE}, and nothing has run there. Go to the project's "
            "folder, name its config with --configfile, or start one with `earmark init DATA`."
        )
    paths = last.get("files", [])
    if given := [*paths, *filter(None, [last.get("values")])]:
        log.warning(f"Using the config of the last run: {', '.join(map(str, given))}")
    if gone := [path for path in paths if not Path(path).exists()]:
        raise InputError(f"{gone[0]}, the last run's config, is gone. Name one with --configfile.")
    return resolve(project, merge(read(paths), last.get("values", {})), paths)


def last_run(project: Project) -> dict[str, Any]:
    """What `remember` noted of the last run in this folder, or nothing."""
    return project.recall("last-run", dataset=str, files=list[str], values=dict)


def remember(
    project: Project, settings: Settings, paths: Sequence[Path | str], values: Mapping[str, Any]
) -> None:
    """Let later commands find this config without being told."""
    note = {"files": [str(Path(path).resolve()) for path in paths], "values": merge({}, values)}
    demo = project.holding(settings.dataset).demo
    project.remember("last-run", {"dataset": settings.dataset.name, "demo": demo, **note})
    remember_dataset(project, settings)


def remember_dataset(project: Project, settings: Settings) -> None:
    """Let `earmark verify` find this dataset while the config is about another."""
    if not project.holding(settings.dataset).demo:
        known = project.recall("datasets", settings=dict).get("settings", {})
        values = settings.model_dump(mode="json", exclude_unset=True)
        project.remember("datasets", {"settings": known | {settings.dataset.name: values}})


def known_datasets(project: Project) -> dict[str, Settings]:
    """By name, the datasets that a file in config/ describes, or that were last used here."""
    found = {}
    for values in project.recall("datasets", settings=dict).get("settings", {}).values():
        with suppress(ValidationError):
            settings = Settings.model_validate(values)
            found[settings.dataset.name] = settings
    for path in sorted((project.root / "config").glob("*.y*ml"), key=lambda p: p.stem == "config"):
        with suppress(InputError):
            settings = resolve(project, read([path]))
            if settings.dataset.name not in found or path.stem == "config":
                found[settings.dataset.name] = settings
    return found
