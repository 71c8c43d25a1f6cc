import os
from collections import Counter, defaultdict

import pytest

from earmark.corpus import melaudis
from earmark.corpus.clips import Clip
from earmark.corpus.reading import read
from earmark.corpus.split import assign, related_share, relatives
from earmark.errors import InputError
from earmark.settings import Dataset, Split


def listed(folder, kind="folders", **options):
    return read(Dataset(kind=kind, path=str(folder), **options), Split(), folder)


def test_the_top_folder_is_the_class_and_the_rest_is_noted(tmp_path, touch):
    touch("car/day 1/a.WAV", "bus/b.flac", "bus/c.m4a", "loose.wav", "bus/._b.flac")
    listing = listed(tmp_path)
    assert {c.id: c.label for c in listing.clips} == {"bus/b.flac": "bus", "car/day 1/a.WAV": "car"}
    assert "'loose.wav'" in listing.notes[0]
    assert "'bus/c.m4a'" in listing.notes[1]
    assert not listing.problems


def test_a_decomposed_name_has_a_composed_id(tmp_path, touch):
    touch("ve\u0301lo/a.wav")
    assert listed(tmp_path).clips == [Clip("vélo/a.wav", "ve\u0301lo/a.wav", "vélo")]


def test_two_spellings_of_one_name_are_refused(tmp_path, touch):
    touch("car/e\u0301.wav", "car/é.wav")
    with pytest.raises(InputError, match="accent stored in two ways"):
        listed(tmp_path)


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["car/a\nb.wav"], "control character"),
        ([os.fsdecode(b"car/\xe9.wav")], "not UTF-8"),
        (["car/a.wav", "Car/b.wav"], "differ only in case"),
        (["train/car/a.wav", "test/car/b.wav"], "look like splits"),
        (["notes.txt"], "no labelled clips"),
    ],
)
def test_a_problem_is_one_printable_line(tmp_path, touch, names, cause):
    touch(*names)
    (problem,) = listed(tmp_path).problems
    assert cause in problem
    assert problem.isprintable()


def test_a_broken_link_is_a_problem(tmp_path, touch):
    touch("car/a.wav")
    (tmp_path / "car/b.wav").symlink_to("absent")
    assert "'car/b.wav' cannot be read" in listed(tmp_path).problems[0]


def test_a_missing_folder_names_the_setting(tmp_path):
    with pytest.raises(InputError, match=r"absent.*dataset\.path"):
        listed(tmp_path / "absent")


def test_arrays_by_folder_or_by_table(tmp_path, touch):
    touch("hot/a.npy", "hot/a.wav")
    (tmp_path / "t.csv").write_text("file,label\nhot/a.npy,cold\n")
    assert [(c.id, c.label) for c in listed(tmp_path, "arrays").clips] == [("hot/a.npy", "hot")]
    assert [c.label for c in listed(tmp_path, "arrays", table="t.csv").clips] == ["cold"]


def test_the_demo_has_its_own_table(tmp_path, touch):
    touch("a.wav")
    (tmp_path / "clips.csv").write_text("file,label,group\na.wav,Car,pass 1\n")
    listing = listed(tmp_path, "demo", columns={"label": "other"})
    assert listing.clips == [Clip("a.wav", "a.wav", "Car", "pass 1")]


def name(time, vehicles="1V-Car", site="Lygon1", day="2023-09-06"):
    return f"Final_Veh/Lyg1/{day}_{time}-{site}_FF_{vehicles}_L1_2Lanes_RL_stereo.wav"


def test_melaudis_labels_come_from_names(tmp_path, touch):
    touch(*(name("13-1-1.0", kind) for kind in ("1V-MC", "1V-Bic", "2V-CarBus", "NoV", "1V-Ufo")))
    touch("_BG_Final/BG_Lygon1_2023-09-06_13-0-40.9_35.4_2Lanes.wav", "Final_Veh/desktop.ini")
    listing = listed(tmp_path, "melaudis")
    assert [clip.label for clip in listing.clips] == ["Bicycle", "Motorcycle"]
    assert len(listing.notes) == 3
    assert ["Ufo" in problem for problem in listing.problems] == [True]


def test_melaudis_clips_that_overlap_are_chained():
    chain = [name("13-59-59.0"), name("13-60-0.9", "1V-Bus"), name("14-0-2.1")]
    apart = [name("14-0-4.1"), name("14-0-2.1", site="Lygon2"), name("14-0-2.1", day="2023-09-07")]
    groups = {c.id: c.group for c in melaudis.from_names({n: n for n in chain + apart}).clips}
    assert len({groups[n] for n in chain}) == 1
    assert len(set(groups.values())) == 4


def test_the_real_melaudis_names(tmp_path, touch, real_data):
    touch(*(real_data / "melaudis-names.txt").read_text().splitlines())
    listing = listed(tmp_path, "melaudis")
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
