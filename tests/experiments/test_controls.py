import pytest

from earmark.attacks.derive import Derived
from earmark.audit.monitors import Finding
from earmark.experiments.controls import points_at_attack
from earmark.settings import Attack
from earmark.trust.manifest import Sample

SAMPLES = [Sample(str(n), "car", "train", "", "") for n in range(9)]


@pytest.mark.parametrize(
    ("monitor", "subject", "clips", "caught"),
    [
        ("class", "bus", (), True),
        ("class", "bus → car", (), True),
        ("class", "tram", (), False),
        ("drift", "car → bus", (), False),
        ("unlearned", "tram", (), False),
        ("intensity", "flat", (0, 1, 5), True),
        ("intensity", "flat", (0, 5, 6), False),
    ],
)
def test_an_alarm_is_a_catch_only_if_it_points_at_the_attack(monitor, subject, clips, caught):
    alert = Finding(monitor, subject, 0, 0.001, True, "", clips)
    derived = Derived(SAMPLES, 3, 2, ["0", "1"])
    assert points_at_attack(alert, Attack(victim="bus", target="car"), derived) == caught
