import json
import re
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
