"""The attackers who listen before they choose, as orders of a scene's samples.

Their choices rest on floating-point sums, so each is made once and kept in the memo. Every stage
of a trial then derives the same clips, on whichever machine it runs.
"""

import json
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from earmark import code
from earmark.attacks import choices
from earmark.attacks.scene import Scene
from earmark.errors import InputError
from earmark.ridge import hardened as hardened_model
from earmark.ridge.description import describe
from earmark.ridge.labelled import Labelled
from earmark.ridge.regression import Ridge
from earmark.trust.manifest import Sample


def order(scene: Scene, name: str) -> list[Sample]:
    """The victim's training clips, as the attacker `name` in `choices.CHOICES` would take them."""
    training, victims = scene.training, scene.victims
    labels, groups = [sample.label for sample in training], scene.data.groups(training)
    names, clips = sorted(set(labels)), scene.data.bank.select(training)
    if not victims:
        return []
    if scene.target not in names:
        raise InputError(
            f"`{name}/` chooses its flips by how the target sounds, and '{scene.target}' has no "
            "training clips. Change attack.target, or use `flip/`."
        )
    if name == "supplier" and not any(scene.data.groups(victims)):
        raise InputError(
            f"`supplier/` flips whole groups, and the training clips of '{scene.victim}' have "
            "none. Name a column of suppliers in dataset.columns.group, or use `cluster/`."
        )
    known: dict[str, Any] = {"training": training, "groups": groups, "victim": scene.victim}
    if hardened := scene.hardened:
        known |= {"encoder": hardened.encoder, "model": code.digest(hardened_model.__name__)}

    def study() -> bytes:
        ridge = hardened.ridge() if hardened else Ridge.fit(describe(clips))
        data = Labelled.on(ridge, names, labels, groups)
        (victim,) = choices.study(data, [names.index(scene.victim)], weighted=bool(hardened))
        return save({key: np.array(value, order="C") for key, value in vars(victim).items()})

    def choose() -> bytes:
        arrays = load(scene.data.memo.once(study, **known))
        label, weighted = int(arrays.pop("label")), bool(arrays.pop("weighted"))
        victim = choices.Victim(label, weighted=weighted, **arrays)
        rng = np.random.RandomState(scene.seed)
        found = choices.CHOICES[name](victim, names.index(scene.target), rng)
        return json.dumps(found.tolist()).encode()

    kept = scene.data.memo.once(choose, **known, name=name, target=scene.target, seed=scene.seed)
    return [victims[position] for position in json.loads(kept)]
