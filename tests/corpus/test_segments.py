from itertools import product

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from earmark.corpus.contents import RowError
from earmark.corpus.survey import survey
from earmark.corpus.times import Times

TABLE = "file,start,end,label\ns/a.wav,0.25,1,owl\ns/a.wav,2.125,3.5,barn owl\n"
RAVEN = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tSpecies\n"
    "1\tWaveform 1\t1\t0.25\t1.0\t300.0\towl\n1\tSpectrogram 1\t1\t0.25\t1.0\t300.0\towl\n"
    "2\tWaveform 1\t1\t2.125\t3.5\t300.0\tbarn owl\n"
)
TRACK = "0.250000\t1.000000\towl\n\\\t300.0\t900.0\n2.125000\t3.500000\tbarn owl\n"
FILES = {"events.csv": TABLE, "s/a.Table.1.selections.txt": RAVEN, "s/a.txt": TRACK}
EVENTS = {"s/a.wav#t=0.25,1": "owl", "s/a.wav#t=2.125,3.5": "barn owl"}
SEGMENTS = {"table": "events.csv", "columns": {"start": "start", "end": "end"}}


def cells(text, separator, change=str):
    lines = (line.replace(",", "\t").split("\t") for line in text.splitlines())
    return "".join(separator.join(map(change, line)) + "\n" for line in lines)


def decimal_comma(cell):
    return cell.replace(".", ",") if cell[0].isdigit() else cell


SAVED = {
    "clean": str,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n"),
    "commas": lambda text: cells(text, ","),
    "quotes": lambda text: cells(text, "\t", lambda cell: f'"{cell}"'),
    "spaces": lambda text: cells(text, " \t "),
    "trailing separators": lambda text: cells(text, "\t").replace("\n", "\t\t\n"),
    "decimal commas": lambda text: cells(text, "\t", decimal_comma),
    "german spreadsheet": lambda text: cells(text, ";", decimal_comma),
}


@pytest.fixture(autouse=True)
def _recording(record):
    record("s/a.wav", seconds=5)


def labels(listing):
    assert not listing.problems
    return {clip.id: clip.label for clip in listing.clips}


@pytest.mark.parametrize(("name", "saved"), list(product(FILES, SAVED)))
def test_each_format_gives_the_same_segments_however_it_is_saved(tmp_path, write, name, saved):
    write({name: SAVED[saved](FILES[name])})
    _, listing = survey(tmp_path)
    assert labels(listing) == EVENTS
    assert {clip.group for clip in listing.clips} == {"s/a.wav"}


@pytest.mark.parametrize(
    "texts",
    [
        {"t.csv": "id,onset,offset,event_label\na,0.25,1,owl\na,0:02.125,3.5 s,barn owl"},
        {"t.csv": TABLE.replace("start,end", "Start (s),end_sec").replace("s/a", "a")},
        {
            "t.jsonl": '{"audio": {"path": "s/a.wav"}, "offset": 0.25, "duration": 0.75, '
            '"label": "owl"}\n{"audio": {"path": "s/a.wav"}, "offset": 2.125, "duration": 1.375, '
            '"label": "barn owl"}'
        },
        {"labels/a_labels.txt": TRACK.replace("\t", "  ")},
        {"selections/a.txt": RAVEN.replace("Begin Time (s)", "Begin.Time..s.")},
    ],
)
def test_other_spellings_of_the_same_segments(tmp_path, write, texts):
    write(texts)
    assert labels(survey(tmp_path)[1]) == EVENTS


@pytest.mark.parametrize("folder", ["s", "labels"])
def test_a_table_for_each_recording(tmp_path, record, write, folder):
    record("s/b.wav", seconds=5)
    text = TABLE.replace("file,", "").replace("s/a.wav,", "")
    write({f"{folder}/a.csv": text, f"{folder}/b.csv": text})
    both = EVENTS | {name.replace("a.wav", "b.wav"): label for name, label in EVENTS.items()}
    assert labels(survey(tmp_path)[1]) == both


def test_a_raven_table_over_several_files_goes_by_the_offset(tmp_path, record, write):
    record("s/b.wav", "t/b.wav", seconds=5)
    rows = [
        "Selection\tBegin Time (s)\tEnd Time (s)\tBegin Path\tAnnotation\tFile Offset (s)",
        "1\t1\t2\tC:\\Sounds\\s\\a.wav\towl\t1",
        "2\t6.5\t7\tC:\\Sounds\\t\\b.wav\twren\t1.5",
    ]
    write({"all.txt": "\n".join(rows)})
    assert labels(survey(tmp_path)[1]) == {"s/a.wav#t=1,2": "owl", "t/b.wav#t=1.5,2": "wren"}
    write({"all.txt": "\n".join(row.rpartition("\t")[0] for row in rows)})
    assert "add the measurement 'File Offset (s)'" in survey(tmp_path)[1].problems[0]


def test_times_that_say_where_a_clip_was_cut_from_do_not_cut_it_again(tmp_path, record, write):
    record("s/b.wav", seconds=5)
    write({"t.csv": "file,start,end,label\ns/a.wav,0,5,owl\ns/b.wav,58,63,wren"})
    assert labels(survey(tmp_path)[1]) == {"s/a.wav": "owl", "s/b.wav": "wren"}
    write({"t.csv": "file,start,end,label\ns/a.wav,0,2,owl\ns/b.wav,1,4,wren"})
    assert labels(survey(tmp_path)[1]) == {"s/a.wav#t=0,2": "owl", "s/b.wav#t=1,4": "wren"}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("3,2,owl", "reversed"),
        ("2,2,owl", "starts and ends at 2 s"),
        ("-1,2,owl", "before the recording"),
        ("4,5.2,owl", "past the end of 's/a.wav', which lasts 5 s"),
        ("soon,2,owl", "'soon' is not a time"),
        ("1,1e999,owl", "is not a time"),
        (",,owl", "'' is not a time"),
        ('1,"1,500",owl', "could be 1.500 s or 1500 s"),
        ("1,2,", "has no label"),
    ],
)
def test_a_bad_segment_is_a_problem_with_its_row(listed, write, row, cause):
    write({"events.csv": f"{TABLE}s/a.wav,{row}"})
    (problem,) = listed("table", **SEGMENTS).problems
    assert problem.startswith("events.csv row 4: ") and cause in problem


@pytest.mark.parametrize(
    ("texts", "problem"),
    [
        ({"s/a.txt": TRACK + "4\t9\towl"}, "s/a.txt row 4: it runs from 4 to 9 s"),
        ({"s/a.txt": TRACK + "1\t2\t0\t1"}, "s/a.txt row 4: it has 4 of the 3 cells"),
        ({"s/gone.txt": TRACK}, "s/gone.txt: no recording has this name"),
    ],
)
def test_a_bad_track_is_named(listed, write, texts, problem):
    write(texts)
    assert listed("audacity").problems[0].startswith(problem)


def test_repeats_are_one_clip_and_two_labels_at_one_time_are_none(listed, write):
    write({"s/a.txt": "1\t1\towl\n1\t1\towl\n2\t3\towl\n2\t3\twren"})
    listing = listed("audacity")
    assert labels(listing) == {"s/a.wav#t=1,1": "owl"}
    assert "Left out 1 segment, such as 's/a.wav#t=2,3'" in listing.notes[0]
    assert "s/a.wav#t=2,3" in labels(listed("audacity", classes={"wren": "owl"}))


def test_a_wider_group_replaces_the_recording(listed, write):
    write({"s/a.txt": TRACK})
    listing = listed("audacity", pattern="{group}/{name}.wav", background="none")
    assert {(clip.label, clip.group) for clip in listing.clips} == {
        (label, "s") for label in ("owl", "barn owl", "none")
    }


def test_background_comes_only_from_recordings_that_were_annotated(listed, record, write):
    record("quiet.wav", "unheard.wav", seconds=5)
    write({"events.csv": f"{TABLE}quiet.wav,-1,-1,-1"})
    assert labels(listed("table", **SEGMENTS)) == EVENTS
    listing = listed("table", **SEGMENTS, background="none")
    assert {c.path for c in listing.clips if c.label == "none"} == {"s/a.wav", "quiet.wav"}


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sets(st.tuples(st.integers(0, 44), st.integers(1, 6)), min_size=1, max_size=6))
def test_background_touches_no_event_and_is_as_long_as_one(listed, write, events):
    write({"s/a.txt": "".join(f"{at / 10}\t{(at + n) / 10}\towl\n" for at, n in events)})
    listing = listed("audacity", background="none", seconds=0.5, classes={"owl": None})
    spans = [clip.span for clip in listing.clips]
    assert len(spans) <= len(events) and (spans or "No stretch" in listing.problems[0])
    for start, end in spans:
        assert end <= 5 and round(10 * (end - start)) in {min(n, 5) for _, n in events}
        assert all(end <= at / 10 or start >= (at + n) / 10 for at, n in events)


@given(st.integers(0, 10**7))
def test_a_time_means_the_same_in_each_spelling(milliseconds):
    minutes, seconds = divmod(milliseconds / 1000, 60)
    plain = f"{milliseconds / 1000:,.4f}"
    spellings = [plain, plain.replace(",", ""), plain.translate({44: 46, 46: 44})]
    spellings += [f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}", f"{milliseconds}e-3"]
    assert {Times([text]).seconds(text) for text in spellings} == {milliseconds / 1000}


def test_the_other_times_in_a_file_settle_a_comma():
    assert Times(["0,5", "1,250"]).seconds("1,250") == 1.25
    for others, cell in ((["2"], "1,250"), (["0,5"], "1.250")):
        with pytest.raises(RowError, match="could be"):
            Times([*others, cell]).seconds(cell)
