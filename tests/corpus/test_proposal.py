import re
import shlex
from collections import Counter

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from earmark import config
from earmark.corpus import fitting
from earmark.corpus.proposal import propose
from earmark.corpus.reading import read
from earmark.corpus.search import Hints
from earmark.errors import InputError
from earmark.project import Project

CLIPS = {f"{label}/{n}.wav": label for label in ("owl", "wren") for n in range(6)}


@pytest.fixture
def init(tmp_path, tmp_path_factory):
    """What `init` prints, its config as a run reads it, and the clips that this gives."""
    project = Project.at(tmp_path_factory.mktemp("project"))

    def init(data=tmp_path, **hints):
        proposal = propose(project, data, Hints(**hints))
        settings = config.resolve(project, yaml.safe_load(proposal.text))
        listing = read(settings.dataset, settings.split, project.root / settings.dataset.path)
        assert (listing.clips, listing.problems) == (proposal.listing.clips, [])
        assert not proposal.listing.problems
        return "\n".join(proposal.lines), settings, listing.clips

    return init


def table(header, row):
    return "\n".join([header, *(row(n, name, CLIPS[name]) for n, name in enumerate(CLIPS))])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("t.csv", table("file,label", lambda n, f, c: f"/mnt/x{n}.wav,{c}"), "pass --file"),
        (
            "t.csv",
            table("url,label", lambda n, f, c: f"https://example.org/{f},{c}"),
            "web address",
        ),
        ("t.csv", "file,label\nowl/0.wav,é".encode("cp1252"), "pass --encoding"),
        ("labels.txt", table("", lambda n, f, c: f"{f} {c}"), "may hold labels"),
        ("keep.lst", "owl/0.wav\nowl/1.wav", "may hold labels"),
        ("train_list.txt", "owl/0.wav\nowl/1.wav", "one list for test"),
        ("owl/0.TextGrid", "intervals", "may hold labels"),
        ("meta.json", '{"owl/0.wav": "wren"}', "may hold labels"),
        ("t.parquet", "PAR1", "Save it as .xlsx or as CSV"),
    ],
    ids=range(9),
)
def test_a_label_file_is_never_passed_over(init, record, write, name, text, cause):
    record(*CLIPS)
    write({name: text})
    with pytest.raises(InputError, match=f"(?s){cause}.*--ignore {name}"):
        init()
    assert len(init(ignore=(name,))[2]) == 12


def test_paperwork_stops_nothing(init, record, write):
    record(*CLIPS)
    write({"README.txt": "owl/0.wav", "md5sums": "0 owl/0.wav", "classes.txt": "owl\nwren"})
    write({"notes.txt": "Recorded in May.", "LICENSE": "owl/0.wav by Ann"})
    assert len(init()[2]) == 12


def test_a_column_that_may_tie_clips_is_asked_about(init, record, write):
    record(*CLIPS)
    write({"t.csv": table("file,label,hive,gender", lambda n, f, c: f"{f},{c},h{n % 6},{n % 3}")})
    with pytest.raises(InputError, match=r"'hive' may tie.*--group 'hive'.*--group none"):
        init()
    assert len({clip.group for clip in init(group="Hive")[2]}) == 6
    assert "Groups: none is known" in init(group="none")[0]


def test_folders_give_the_classes_and_a_table_the_groups(init, record, write):
    record(*CLIPS)
    write({"t.csv": table("file,speaker", lambda n, f, c: f"{f},s{n % 6}")})
    clips = init(pattern="{label}/{name}")[2]
    assert {clip.id: clip.label for clip in clips} == CLIPS
    assert len({clip.group for clip in clips}) == 6


def test_times_under_unknown_names_are_asked_about(init, record, write):
    record(*CLIPS, seconds=2)
    rows = "".join(f"{name},{at},{at + 1},{CLIPS[name]}\n" for name in CLIPS for at in (0, 1))
    write({"t.csv": "file,von,bis,label\n" + rows})
    with pytest.raises(InputError, match="Pass --start and --end"):
        init()
    assert len(init(start="von", end="bis")[2]) == 24


@pytest.mark.parametrize(
    ("place", "written"),
    [
        ("{split}/metadata.csv", "{name}"),
        ("data/{split}_set/metadata.csv", "{name}"),
        ("{split}.csv", "{split}/{name}"),
        ("meta/{split}_labels.csv", "{name}"),
    ],
)
def test_a_table_for_each_split(init, record, write, place, written):
    audio = place.rpartition("/")[0] if "{split}" in place.rpartition("/")[0] else "{split}"
    expected = {}
    for split in ("train", "test"):
        names = {name.replace("/", ""): label for name, label in CLIPS.items()}
        expected |= {f"{audio.format(split=split)}/{name}": split for name in names}
        rows = (f"{written.format(split=split, name=n)},{names[n]}\n" for n in names)
        write({place.format(split=split): "file_name,label\n" + "".join(rows)})
    record(*expected)
    assert {clip.id: clip.split for clip in init()[2]} == expected


@pytest.mark.parametrize(
    ("place", "splits"),
    [
        ("{split}/{name}", ("train", "valid")),
        ("{split}/{name}", ("dev", "eval")),
        ("{label}/{split}/{n}.wav", ("train", "test")),
        ("data/{split}/{label}/a_nohash_{n}.wav", ("train", "test")),
    ],
)
def test_two_splits_of_any_name_serve_to_train_and_to_test(init, record, place, splits):
    expected = {
        place.format(split=split, name=name, label=label, n=n): (label, meant)
        for split, meant in zip(splits, ("train", "test"), strict=True)
        for n, (name, label) in enumerate(CLIPS.items())
    }
    record(*expected)
    assert {clip.id: (clip.label, clip.split) for clip in init()[2]} == expected


@pytest.mark.parametrize("pattern", [None, "{group}.wav"])
def test_split_folders_count_beside_annotations_too(init, record, write, pattern):
    expected = {f"all/{split}/{name}": split for split in ("train", "test") for name in CLIPS}
    record(*expected)
    write({"t.csv": "file,label\n" + "".join(f"{n},{n.split('/')[2]}\n" for n in expected)})
    clips = init(pattern=pattern)[2]
    assert {clip.id: clip.split for clip in clips} == expected
    assert {clip.group for clip in clips} == (set("012345") if pattern else {""})


def test_speech_commands_has_speakers_lists_and_no_noise_class(init, record, write):
    names = [name.replace(".wav", "_nohash_0.wav") for name in CLIPS]
    record(*names, "_background_noise_/hum.wav")
    write(
        {"validation_list.txt": "\n".join(names[::6]), "testing_list.txt": "\n".join(names[1::6])}
    )
    splits = ["val", "test", *["train"] * 4]
    for pattern in (None, "{label}/{group}_nohash_{take}.wav"):
        found = {(clip.label, clip.group, clip.split) for clip in init(pattern=pattern)[2]}
        assert found == {(c, str(n), splits[n]) for c in ("owl", "wren") for n in range(6)}


def test_a_list_of_unlabelled_clips_is_no_test_split(init, record, write):
    record(*CLIPS, "new.wav")
    write(
        {"train.csv": table("file,label", lambda n, f, c: f"{f},{c}"), "test.csv": "file\nnew.wav"}
    )
    with pytest.raises(InputError, match=r"test\.csv lists clips that have no labels"):
        init()


def test_labels_that_look_joined_are_left_out(init, record, write):
    more = {f"{label}/{n}.wav": label for label in ("owl+wren", "cat;dog") for n in range(4)}
    record(*CLIPS, *more)
    write({"t.csv": "file,label\n" + "".join(f"{f},{c}\n" for f, c in (CLIPS | more).items())})
    assert {clip.label for clip in init()[2]} == {"owl", "wren"}


def test_the_victim_has_enough_clips_and_labels_stay_text(init, record):
    sizes = {"no": 40, "007": 20, "1e3": 5, "null": 2, "a: #b": 1}
    record(*(f"{label}/{n}.wav" for label, size in sizes.items() for n in range(size)))
    printed, settings, clips = init()
    assert (settings.attack.victim, settings.attack.target) == ("007", "no")
    assert Counter(clip.label for clip in clips) == {"no": 40, "007": 20, "1e3": 5}
    assert "too small to split: a: #b (1 clip), null (2 clips)" in printed


@given(st.integers(1, 10**5), st.integers(1, 10**6))
def test_each_rate_flips_some_labels_that_the_victim_has(victims, others):
    flips = [
        fitting.flips(rate, victims + others) for rate in fitting.rates(victims + others, victims)
    ]
    assert flips == sorted(set(flips))
    assert flips[0] >= 1 and flips[-1] <= max(1, victims / 2)


def test_what_the_clip_length_cuts_off_is_shown(init, record):
    record(*CLIPS, seconds=30, rate=1000)
    assert "shortens 100% of them, and cuts off 83% of the audio" in init()[0]


@pytest.mark.parametrize(
    ("rate", "hertz", "proposed"),
    [
        (48000, 3000, 16000),
        (48000, 12000, 32000),
        (250000, 110000, 250000),
        (500000, 80000, 256000),
    ],
)
def test_the_band_holds_the_sound(init, record, rate, hertz, proposed):
    record(*list(CLIPS)[:6], rate=rate, hertz=hertz)
    record(*list(CLIPS)[6:], rate=rate, hertz=500)
    features = init()[1].features
    assert (features.sample_rate, features.fmax) == (proposed, proposed / 2)


def test_a_file_that_cannot_be_read_is_named_at_once(tmp_path, record, write):
    record(*CLIPS)
    write({"owl/0.wav": "version https://git-lfs.github.com/spec/v1\n"})
    (problem,) = propose(Project.at(tmp_path / "project"), tmp_path, Hints()).listing.problems
    assert problem.startswith("owl/0.wav: a Git LFS pointer")


@pytest.mark.parametrize("place", ["{label}/{who}/{n}.wav", "{label}/x-{label}-{who}-{n}.wav"])
def test_the_suggested_pattern_gives_the_groups(init, record, place):
    people = [(label, who) for label in ("owl", "wren") for who in ("ann", "bo", "cy")]
    record(*(place.format(label=c, who=who, n=n) for c, who in people for n in range(2)))
    (pattern,) = shlex.split(re.search("--pattern (.*)", init()[0])[1])
    printed, _, clips = init(pattern=pattern)
    assert {(clip.label, clip.group) for clip in clips} == set(people)
    assert "--pattern" not in printed


def test_real_names_are_seen_as_structured_and_read_by_a_pattern(init, real_data):
    with pytest.raises(InputError, match=r"(?s)look structured.*'{label}_{group}_{take}.flac'"):
        init(real_data / "spoken-digits")
    digits = init(real_data / "spoken-digits", pattern="{label}_{group}_{take}.flac")[2]
    assert (len({c.label for c in digits}), len({c.group for c in digits})) == (10, 6)
    assert "The names look structured" in init(real_data / "esc10")[0]
    sounds = init(real_data / "esc10", pattern="{fold}-{group}-{take}.ogg")[2]
    assert len({clip.label for clip in sounds}) == 10
    assert all(clip.group == clip.id.split("-")[-2] for clip in sounds)
