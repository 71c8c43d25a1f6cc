from earmark.trust.diff import compare
from earmark.trust.manifest import Sample

MADE = {"settings": {"features.mels": 128}, "code": "a" * 64}
TRUCKS = [Sample(f"t{n:03}", "Truck", "train", f"a{n}", f"f{n}") for n in range(182)]


def test_the_studys_attack_reads_as_48_labels_and_26_percent():
    after = [s._replace(label="Car") for s in TRUCKS[:48]] + TRUCKS[48:]
    assert compare(TRUCKS, after, MADE, MADE).lines(2) == [
        "48 labels Truck → Car",
        "    t000",
        "    t001",
        "    … and 46 more (earmark diff --all)",
        "Truck lost 26% of its training clips",
    ]


def test_each_kind_of_change_is_told_apart():
    moved, altered, refeatured, _, *rest = TRUCKS[:10]
    after = [
        moved._replace(split="test"),
        altered._replace(audio_sha256="x", feature_sha256="y"),
        refeatured._replace(feature_sha256="z"),
        Sample("new", "Car", "train", "n", "n"),
        *rest,
    ]
    found = compare(TRUCKS[:10], after, MADE, MADE)
    assert [(change.heading(), change.ids) for change in found.changes] == [
        ("1 clip moved train → test", ["t000"]),
        ("1 clip added to Car", ["new"]),
        ("1 clip removed from Truck", ["t003"]),
        ("1 clip of Truck with altered audio", ["t001"]),
        ("1 clip with changed features and unchanged audio", ["t002"]),
    ]
    assert found.training_lost == {"Truck": 0.2}
    assert found.causes[0].startswith("No setting or spectrogram code explains")


def test_changed_features_are_put_down_to_their_setting_or_code():
    after = [sample._replace(feature_sha256="z") for sample in TRUCKS]
    setting = compare(TRUCKS, after, MADE, {**MADE, "settings": {"features.mels": 64}})
    code = compare(TRUCKS, after, MADE, {**MADE, "code": "b" * 64})
    assert setting.causes == ["The setting features.mels changed: 128 → 64"]
    assert code.causes == ["The spectrogram code changed: aaaaaaaaaaaa → bbbbbbbbbbbb"]
