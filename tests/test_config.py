import json
import re
import resource
import subprocess
import sys
import tomllib

import pytest
import yaml
from harness import REPO

from earmark import config
from earmark.errors import InputError
from earmark.project import Project
from earmark.settings import Settings

CHECKOUT = Project.at(REPO)
OWN = "dataset: {kind: folders, path: clips}\nattack: {victim: a, target: b}\n"


def settings(tmp_path, text):
    (tmp_path / "my.yaml").write_text(text)
    return config.for_command(CHECKOUT, [tmp_path / "my.yaml"])


def test_a_file_for_another_dataset_inherits_nothing_from_the_demo(tmp_path):
    assert settings(tmp_path, OWN) == Settings.model_validate(yaml.safe_load(OWN))


def test_a_file_with_no_dataset_adjusts_the_projects_config(tmp_path):
    found = settings(tmp_path, "train: {epochs: 3}\nmodel:\n")
    assert (found.dataset.kind, found.train.epochs, found.model.channels[0]) == ("demo", 3, 8)


def test_the_demo_is_the_same_with_or_without_its_file(tmp_path):
    assert config.resolve(CHECKOUT, {}) == config.resolve(Project.at(tmp_path), {})


def test_spellings_of_a_rate_are_one_rate(tmp_path):
    assert settings(tmp_path, "attack: {rates: [0.01, 5e-3, 0.005, 0.0050]}").attack.rates == (
        0.005,
        0.01,
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("train: {epoch: 3}", "train.epoch is not a setting. Did you mean 'epochs'?"),
        ("seed: [1]", "Did you mean 'seeds'?"),
        ("seeds: 3", "Write a list"),
        ("attack: {rates: [0.5%]}", "0.005 for 0.5%"),
        ("attack: {victim: no}", "Put it in quotes"),
        ("attack: {victim: Car}", "two different classes"),
        ("dataset: {path: clips}", "dataset.kind is missing"),
        ("dataset: {kind: table, path: x}", "needs dataset.table"),
        ("a: [", "not valid YAML"),
        ("train: {epochs: 1}\ntrain: {batch_size: 8}", "line 2: 'train' is set twice"),
        ("- 1", "holds no settings"),
    ],
)
def test_a_bad_config_names_the_file_and_the_cause(tmp_path, text, words):
    with pytest.raises(InputError, match=r"(?s)my\.yaml.*" + re.escape(words)):
        settings(tmp_path, text)


def test_the_published_schema_is_that_of_the_settings():
    schema = yaml.safe_load((REPO / "workflow/schemas/config.schema.yaml").read_bytes())
    assert schema == json.loads(json.dumps(Settings.model_json_schema()))


def test_every_setting_is_documented():
    manual = (REPO / "config/README.md").read_text()
    assert [name for name in config.resolve(CHECKOUT, {}).flat() if f"`{name}`" not in manual] == []


def test_both_environments_pin_every_dependency_alike():
    needed = tomllib.loads((REPO / "pyproject.toml").read_text())["project"]["dependencies"]
    pinned = yaml.safe_load((REPO / "envs/environment.yaml").read_bytes())["dependencies"][-1][
        "pip"
    ]
    assert [pin.split("==")[0] for pin in pinned] == [line.split(">=")[0] for line in needed]
    assert set(pinned) <= set((REPO / "envs/requirements.txt").read_text().splitlines())


def _aliases():
    keys = [", ".join(f"k{k}: *a{n}" for k in range(8)) for n in range(12)]
    return "a0: &a0 [1]\n" + "".join(f"a{n}: &a{n} {{{k}}}\n" for n, k in enumerate(keys, 1))


DAMAGED = {
    "a date that cannot be": ("dataset: {licence: 2031-02-30}", "a date or a number"),
    "a tag that does not fit": ("train: {epochs: !!bool many}", "a date or a number"),
    "endless digits": (f"seeds: [{'7' * 9000}]", "a date or a number"),
    "a value inside itself": ("seeds: &s [0, *s]", "stands inside what it names"),
    "depth": (f"model: {'{a: ' * 3000}1{'}' * 3000}", "nested over 20 deep"),
    "a NUL": ('dataset: {name: "a\\0b"}', "holds a NUL"),
    "half a character": ('attack: {victim: "\\ud800"}', "surrogate"),
    "a vast hop": ("features: {hop_ms: 1.0e+308}", "features.hop_ms"),
    "vast epochs": (f"train: {{epochs: {'9' * 400}}}", "train.epochs"),
    "aliases": (_aliases(), "with its aliases"),
    "a list as a key": ("? [a]\n: 1", "not valid YAML"),
    "a number as a key": ("train: {1: 2}", "train.1"),
}


@pytest.mark.parametrize("fault", DAMAGED)
def test_a_damaged_config_is_refused_in_words(tmp_path, fault):
    text, words = DAMAGED[fault]
    with pytest.raises(InputError, match=r"(?s)my\.yaml.*" + re.escape(words)):
        settings(tmp_path, text)


@pytest.mark.parametrize("command", ["run", "diff"])
def test_a_config_that_would_fill_the_memory_gives_status_2_under_a_cap(lab, command):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))

    (lab.root / "config/config.yaml").write_text(_aliases())
    done = subprocess.run(
        [sys.executable, "-m", "earmark", command],
        cwd=lab.root,
        env=lab.environment,
        preexec_fn=cap,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2 and "with its aliases" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    "text", ["", '{"version": 1', "[]", '{"version": 1, "files": 3}', "[" * 9999]
)
def test_a_damaged_note_in_the_home_is_named(lab, text):
    for name, command in (("last-run", "diff"), ("seen", "run")):
        (note := lab.project.state / f"{name}.json").write_text(text)
        assert f"{note} is damaged" in lab.earmark(command, status=2)
        note.unlink()
