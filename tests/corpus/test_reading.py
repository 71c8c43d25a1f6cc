import os
from collections import Counter, defaultdict

import pytest

from earmark.corpus.clips import Clip
from earmark.corpus.layouts import melaudis
from earmark.corpus.reading import read
from earmark.corpus.split import assign, related_share, relatives
from earmark.errors import InputError
from earmark.settings import Dataset, Split


def test_the_top_folder_is_the_class_and_the_rest_is_noted(listed, touch):
    touch("car/day 1/a.WAV", "bus/b.flac", "bus/c.wma", "loose.wav", "bus/._b.flac")
    listing = listed()
    assert {c.id: c.label for c in listing.clips} == {"bus/b.flac": "bus", "car/day 1/a.WAV": "car"}
    assert "'loose.wav'" in listing.notes[0]
    assert "'bus/c.wma'" in listing.notes[1]
    assert not listing.problems


def test_a_decomposed_name_has_a_composed_id(listed, touch):
    touch("ve\u0301lo/a.wav")
    assert listed().clips == [Clip("vélo/a.wav", "ve\u0301lo/a.wav", "vélo")]


def test_two_spellings_of_one_name_are_refused(listed, touch):
    touch("car/e\u0301.wav", "car/é.wav")
    with pytest.raises(InputError, match="accent stored in two ways"):
        listed()


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["car/a\nb.wav"], "control character"),
        ([os.fsdecode(b"car/\xe9.wav")], "not UTF-8"),
        (["car/a.wav", "Car/b.wav"], "differ only in case"),
        (["train/car/a.wav", "test/car/b.wav", "more/car/c.wav"], "'more' lies beside the split"),
        (["notes.txt"], "no labelled clips"),
    ],
)
def test_a_problem_is_one_printable_line(listed, touch, names, cause):
    touch(*names)
    (problem,) = listed().problems
    assert cause in problem
    assert problem.isprintable()


def test_a_broken_link_is_a_problem(tmp_path, listed, touch):
    touch("car/a.wav")
    (tmp_path / "car/b.wav").symlink_to("absent")
    assert "'car/b.wav' cannot be read" in listed().problems[0]


def test_a_missing_folder_names_the_setting(tmp_path):
    with pytest.raises(InputError, match=r"absent.*dataset\.path"):
        read(Dataset(kind="folders", path="absent"), Split(), tmp_path / "absent")


def test_arrays_by_folder_or_by_table(tmp_path, listed, touch):
    touch("hot/a.npy", "hot/a.wav")
    (tmp_path / "t.csv").write_text("file,label\nhot/a.npy,cold\n")
    assert [(c.id, c.label) for c in listed("arrays").clips] == [("hot/a.npy", "hot")]
    assert [c.label for c in listed("arrays", table="t.csv").clips] == ["cold"]


def test_the_demo_has_its_own_table(tmp_path, listed, touch):
    touch("a.wav")
    (tmp_path / "clips.csv").write_text("file,label,group\na.wav,Car,pass 1\n")
    listing = listed("demo", columns={"label": "other"})
    assert listing.clips == [Clip("a.wav", "a.wav", "Car", "pass 1")]


@pytest.mark.parametrize(
    "folders",
    [
        ("train", "val", "test"),
        ("Train_Set", "devData", "test-files"),
        ("a.train", "dev-2", "b_eval"),
    ],
)
def test_split_folders_hold_the_classes(listed, touch, folders):
    touch(*(f"{folder}/{label}/1.wav" for folder in folders for label in ("owl", "wren")))
    found = {(clip.id.split("/")[0], clip.split, clip.label) for clip in listed().clips}
    pairs = zip(folders, ("train", "val", "test"), strict=True)
    assert found == {(*pair, label) for pair in pairs for label in ("owl", "wren")}


@pytest.mark.parametrize("labels", [("train", "car"), ("train_horn", "test_tone")])
def test_a_class_may_be_named_like_a_split(listed, touch, labels):
    touch(*(f"{label}/1.wav" for label in labels))
    assert {(clip.label, clip.split) for clip in listed().clips} == {(c, "") for c in labels}


def test_split_folders_with_no_classes_never_become_classes(listed, touch):
    touch("train_set/a.wav", "test_set/b.wav")
    assert not listed().clips


def test_unlabelled_test_clips_leave_the_rest_to_be_split(listed, touch):
    touch("train/owl/a.wav", "train/wren/b.wav", "test/c.wav")
    listing = listed()
    assert [(clip.label, clip.split) for clip in listing.clips] == [("owl", ""), ("wren", "")]
    assert "'test/c.wav'" in listing.notes[0]


@pytest.mark.parametrize(
    ("pattern", "file", "expected"),
    [
        ("{label}_{group}_{take}.flac", "all/7_ann_3.FLAC", ("7", "ann", "")),
        ("{fold}-{group}-{take}.ogg", "dog/1-99-A.ogg", ("dog", "99", "")),
        ("{label}/{split}/{rest}", "dog/testing/a/b.wav", ("dog", "", "test")),
        ("{group}/{label,[a-z]{3}}{n}.{ext}", "ann/dog12.wav", ("dog", "ann", "")),
        ("{group}/{group}_{label}.wav", "a_b/a_b_dog.wav", ("dog", "a_b", "")),
    ],
)
def test_a_pattern_gives_label_group_and_split(listed, touch, pattern, file, expected):
    touch(file)
    assert listed(pattern=pattern).clips == [Clip(file, file, *expected)]


def test_names_that_fit_a_pattern_badly_are_named(listed, touch):
    touch("dog_bark_ann.wav", "stray.wav")
    listing = listed(pattern="{label}_{group}.wav")
    assert "'stray.wav' cannot be matched" in listing.problems[0]
    assert "has the label 'dog_bark' and the group 'ann'" in listing.notes[0]
    assert not listed(pattern="{label}_{group}.wav", ignore=["stray*"]).problems


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("{label_{take}.wav", "in braces"),
        ("{label}{take}.wav", "nothing says where"),
        ("{label,(}.wav", "Mend the expression"),
        ("{class}_{take}.wav", "no field named label"),
    ],
)
def test_a_bad_pattern_names_its_fault(listed, pattern, cause):
    with pytest.raises(InputError, match=cause):
        listed(pattern=pattern)


def test_lists_give_the_held_out_clips(listed, touch, write):
    touch("owl/a.wav", "owl/b.wav", "wren/a.wav", "wren/c.wav")
    write({"v.txt": "\ufeffowl\\a.wav \r\n\r\n", "t.txt": "file\nc\n"})
    lists = {"val": "v.txt", "test": "t.txt"}
    assert [c.split for c in listed(lists=lists).clips] == ["val", "train", "train", "test"]
    write({"t.txt": "owl/a.wav\nowl/z.wav\na.wav"})
    causes = "1: 'owl/a.wav' is also in v.txt", "2: 'owl/z.wav' is missing", "3: 'a.wav' could be"
    for problem, cause in zip(listed(lists=lists).problems, causes, strict=True):
        assert problem.startswith(f"t.txt row {cause}")


def test_classes_are_renamed_merged_and_left_out(listed, touch):
    touch("bebop/a.wav", "membo/b.wav", "noise/c.wav", "Owl/d.wav", "owl/e.wav")
    listing = listed(classes={"bebop": "drone", "membo": "drone", "noise": None, "Owl": "owl"})
    assert sorted(clip.label for clip in listing.clips) == ["drone", "drone", "owl", "owl"]
    assert not listing.problems
    assert "Left out 1 clip, such as 'noise/c.wav'" in listing.notes[0]
    assert "Did you mean 'noise'" in listed(classes={"nosie": None}).problems[0]


@pytest.mark.parametrize(
    ("cells", "classes", "kept"),
    [
        (["owl", "owl,wren", "wren; owl", "kite|owl"], {}, ["owl"]),
        (["Bark,Dog", "Howl,Dog", "['a', 'b']", "rain"], {}, ["rain"]),
        (["Chirp, tweet", "Car, idling", "Car, passing"], {}, None),
        (["owl", "owl,wren", "owl,kite"], {"owl,wren": "duet"}, ["owl", "duet"]),
        (["owl", "owl,wren"], {"owl": "bird", "wren": "bird"}, ["bird", "bird"]),
    ],
)
def test_cells_with_several_labels_are_classes_only_if_asked(
    listed, touch, write, cells, classes, kept
):
    touch(*(f"{n}.wav" for n in range(len(cells))))
    write({"t.csv": "file,label\n" + "".join(f'{n}.wav,"{c}"\n' for n, c in enumerate(cells))})
    listing = listed("table", table="t.csv", classes=classes)
    assert ([clip.label for clip in listing.clips], listing.problems) == (kept or cells, [])
    if gone := len(cells) - len(listing.clips):
        assert f"Left out {gone} clip" in listing.notes[0]


def name(time, vehicles="1V-Car", site="Lygon1", day="2023-09-06"):
    return f"Final_Veh/Lyg1/{day}_{time}-{site}_FF_{vehicles}_L1_2Lanes_RL_stereo.wav"


def test_melaudis_labels_come_from_names(listed, touch):
    touch(*(name("13-1-1.0", kind) for kind in ("1V-MC", "1V-Bic", "2V-CarBus", "NoV", "1V-Ufo")))
    touch("_BG_Final/BG_Lygon1_2023-09-06_13-0-40.9_35.4_2Lanes.wav", "Final_Veh/desktop.ini")
    listing = listed("melaudis")
    assert [clip.label for clip in listing.clips] == ["Bicycle", "Motorcycle"]
    assert len(listing.notes) == 3
    assert ["Ufo" in problem for problem in listing.problems] == [True]


def test_melaudis_clips_that_overlap_are_chained():
    chain = [name("13-59-59.0"), name("13-60-0.9", "1V-Bus"), name("14-0-2.1")]
    apart = [name("14-0-4.1"), name("14-0-2.1", site="Lygon2"), name("14-0-2.1", day="2023-09-07")]
    groups = {c.id: c.group for c in melaudis.from_names({n: n for n in chain + apart}).clips}
    assert len({groups[n] for n in chain}) == 1
    assert len(set(groups.values())) == 4


def test_the_real_melaudis_names(listed, touch, real_data):
    touch(*(real_data / "melaudis-names.txt").read_text().splitlines())
    listing = listed("melaudis")
    clips = listing.clips
    counts = {"Car": 8102, "Tram": 617, "Truck": 263, "Bus": 258, "Motorcycle": 248, "Bicycle": 222}
    assert (Counter(clip.label for clip in clips), listing.problems) == (counts, [])
    sizes = Counter(clip.group for clip in clips)
    assert (len(sizes), max(sizes.values())) == (6315, 21)

    def overlapping(splits):
        """Test clips that share a tenth of a second with a training clip, ignoring Clip.group."""
        heard = defaultdict(set)
        spans = {}
        for clip in clips:
            day, rest = clip.id.rpartition("/")[2].split("_")[:2]
            hour, minute, second, site = rest.split("-")
            start = round((int(hour) * 3600 + int(minute) * 60 + float(second)) * 10)
            spans[clip.id] = {(site, day, tenth) for tenth in range(start, start + 20)}
            heard[splits[clip.id]] |= spans[clip.id]
        return [n for n in spans if splits[n] == "test" and spans[n] & heard["train"]]

    family = relatives(clips, {})
    assert not overlapping(assign(clips, family, Split(), {}))
    by_clips = assign(clips, family, Split(method="clips"), {})
    assert overlapping(by_clips)
    assert related_share(by_clips, family) > 0.4
