import csv
import json
import unicodedata

import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from earmark.corpus import table
from earmark.corpus.clips import Clip
from earmark.corpus.reading import read
from earmark.errors import InputError
from earmark.settings import Dataset, Split

CLEAN = "file,label,group\nbus/é.wav,bús,Zoë\ncar/a.wav,3,ann\ncar/b.wav,NA,\n"
ROWS = [line.split(",") for line in CLEAN.splitlines()]
CLIPS = [Clip(name, name, label, group) for name, label, group in ROWS[1:]]
reusing_the_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def load(tmp_path, touch):
    touch(*(clip.file for clip in CLIPS))

    def load(content=None, name="clips.csv", split=None, **options):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        options.setdefault("columns", {"group": "group"})
        dataset = Dataset(kind="table", path=str(tmp_path), table=name, **options)
        return read(dataset, split or Split(), tmp_path)

    return load


def workbook(path, first_row=0, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows, first_row):
                sheet.write_row(number, 1, row)


VARIANTS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "sep line": "sep=:\r\n" + CLEAN.replace(",", ":"),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "title": "Clips, labels, groups, and more\n\n" + CLEAN.replace(",", ";"),
    "header case": CLEAN.replace("file,label", " File , LABEL"),
    "stray spaces": CLEAN.replace(",", " ,\xa0"),
    "backslashes": CLEAN.replace("/", "\\"),
    "dot prefix": CLEAN.replace("car/", "./car//"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "whole number with a point": CLEAN.replace(",3,", ",3.0,"),
    "short row": CLEAN.replace("NA,", "NA"),
    "repeated header": CLEAN.replace("car/b", "file,label,group\ncar/b"),
    "quoted": "\n".join(", ".join(f'"{cell}"' for cell in row) for row in ROWS),
    "unnamed index": "\n".join(f"{n or ''},{','.join(row)}" for n, row in enumerate(ROWS)),
    "reordered": "\n".join(",".join(row[::-1]) for row in [ROWS[0], *ROWS[:0:-1]]),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_reads_as_the_clean_table(load, variant):
    listing = load(VARIANTS[variant])
    assert (listing.clips, listing.problems, listing.notes) == (CLIPS, [], [])


JSON_LINES = "".join(json.dumps(dict(zip(ROWS[0], row, strict=True))) + "\n" for row in ROWS[1:])


@pytest.mark.parametrize(
    "text",
    [
        JSON_LINES,
        "\ufeff" + JSON_LINES.replace("\n", " \r\n\r\n"),
        JSON_LINES.replace('"3"', "3.0").replace('"group": ""', '"group": null'),
        JSON_LINES.replace('"NA"', '["NA"]').replace(', "group": ""', ""),
        "[" + ",\n".join(JSON_LINES.splitlines()) + "]",
    ],
)
def test_json_lines_read_as_the_clean_table(load, text):
    listing = load(text, name="clips.jsonl")
    assert (listing.clips, listing.problems, listing.notes) == (CLIPS, [], [])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{'file': 'a'}", "is not valid JSON .Expecting property name"),
        ('{"label": "a", "label": "b"}', "is not valid JSON .the key 'label' is there twice"),
        ('{"a":' * 5000, "is not valid JSON .it is nested too deeply"),
        ('"car/a.wav"', "is not a JSON object"),
    ],
    ids=range(4),
)
def test_a_bad_json_line_is_named(load, line, cause):
    with pytest.raises(InputError, match=f"clips.jsonl row 4 {cause}"):
        load(JSON_LINES + line, name="clips.jsonl")


def test_an_ignored_file_takes_its_row_with_it(load):
    listing = load(CLEAN, ignore=["bus"])
    assert (listing.clips, listing.problems) == (CLIPS[1:], [])


def test_absolute_paths_inside_the_folder(load, tmp_path):
    assert load(CLEAN.replace("car/", f"{tmp_path}/car/")).clips == CLIPS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(load, encoding):
    with pytest.raises(InputError, match=r"clips\.csv is not utf-8.*dataset\.encoding"):
        load(CLEAN.encode(encoding))
    assert load(encoding=encoding).clips == CLIPS


def test_a_workbook_reads_as_the_clean_table(load, tmp_path):
    rows = [[3.0 if cell == "3" else cell for cell in row] for row in ROWS]
    sheets = {"About": [["Recorded in May"]], "Clips": [["Title"], [], *rows], "Empty": []}
    workbook(tmp_path / "clips.xlsx", **sheets)
    assert load(name="clips.xlsx").clips == CLIPS


def test_a_workbook_row_has_the_number_that_excel_shows(load, tmp_path):
    workbook(tmp_path / "clips.xlsx", first_row=3, Clips=[ROWS[0], [], ["absent.wav", "car"]])
    assert load(name="clips.xlsx").problems[0].startswith("clips.xlsx row 6: 'absent.wav'")


def test_two_fitting_sheets_need_a_choice(load, tmp_path):
    workbook(tmp_path / "clips.xlsx", Old=ROWS[:2], New=ROWS)
    with pytest.raises(InputError, match=r"'Old', 'New'.*dataset\.sheet"):
        load(name="clips.xlsx")
    with pytest.raises(InputError, match="Did you mean 'New'"):
        load(name="clips.xlsx", sheet="Neu")
    assert load(name="clips.xlsx", sheet="New").clips == CLIPS


def test_a_template_and_the_tables_own_split(load, touch):
    touch("audio/fold1/x.wav", "audio/fold9/y.wav", "audio/fold5/x.wav")
    listing = load(
        "name,Fold,label\nx,1,car\ny,9,bus\nx,5,car\n",
        columns={"file": "audio/fold{fold}/{name}.wav", "split": "fold"},
        split=Split(values={"train": [1], "test": [9]}),
    )
    found = {clip.id: clip.split for clip in listing.clips}
    assert found == {"audio/fold1/x.wav": "train", "audio/fold9/y.wav": "test"}
    assert "row 4: the split '5' is not known" in listing.problems[0]


BAD_ROWS = {
    "car/z.wav,car,": "'car/z.wav' is missing. Restore",
    "CAR/C.wav,car,": "but 'car/c.wav' exists",
    "c,car,": "but 'car/c.wav' exists",
    "car\\a.wav,3,ann": "'car/a.wav' is also in row 3",
    "car/../../a.wav,car,": "outside the dataset folder",
    "/elsewhere/a.wav,car,": "outside the dataset folder",
    "C:\\clips\\a.wav,car,": "outside the dataset folder",
    "https://example.org/c.wav,car,": "is a web address",
    "car/._a.wav,car,": "hidden or system file",
    "car/c.wav, ,": "has no label",
    ",car,ann": "the 'file' cell is empty",
    "car/c.wav,car,Smith, Ann": "it has 4 cells",
    'car/c.wav,"a\tb",': "control character",
}


def test_every_bad_row_is_reported_at_once(load, touch):
    touch("car/c.wav")
    listing = load(CLEAN + "\n".join(BAD_ROWS))
    assert listing.clips == CLIPS
    pairs = zip(listing.problems, BAD_ROWS.values(), strict=True)
    for number, (problem, cause) in enumerate(pairs, 5):
        assert problem.startswith(f"clips.csv row {number}: ")
        assert cause in problem


@pytest.mark.parametrize("other", ["Dog bark", "dog  bark", "dog_bark", "dog bark."])
def test_lookalike_labels_never_become_two_classes(load, other):
    (problem,) = load(f"file,label,group\ncar/a.wav,dog bark\ncar/b.wav,{other}").problems
    assert repr(other) in problem
    assert "'car/b.wav'" in problem


def test_rows_sorted_above_the_header_are_not_lost(load):
    problems = load("\n".join(sorted(CLEAN.splitlines()))).problems
    assert ["above the header" in problem for problem in problems] == [True] * 3


def test_unlisted_audio_and_lookalike_groups_are_noted(load):
    notes = load("file,label,group\ncar/a.wav,car,Ann\ncar/b.wav,bus,ann").notes
    assert "'bus/é.wav': not listed" in notes[0]
    assert "'Ann' and 'ann'" in notes[1]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CLEAN.replace("label", "lables"), {}, "no column 'label'.*Did you mean 'lables'"),
        ("Title\na;b;c\n1;2;3\n", {}, "Choose from: a, b, c"),
        ("file,label,group,label\n", {}, "2 columns named 'label'"),
        (CLEAN.replace("ann", '"ann'), {}, "row 3 cannot be read"),
        (" \n\n", {}, "is empty"),
        ("version https://git-lfs.github.com/spec/v1\n", {}, "git lfs pull"),
        (None, {}, r"No such file.*dataset\.table"),
        (CLEAN, {"encoding": "ansi-ish"}, "not an encoding"),
        (CLEAN, {"name": "clips.xlsx"}, "not a readable workbook"),
        (CLEAN, {"name": "clips.xls"}, "Save it as .xlsx"),
        (CLEAN, {"split": Split(values={"val": ["Test"]})}, "under both val and test"),
    ],
)
def test_an_unreadable_table_names_the_cause(load, content, options, message):
    with pytest.raises(InputError, match=message):
        load(content, **options)


def test_limits_are_refused(load, tmp_path):
    with pytest.raises(InputError, match="more than 1,048,576 rows"):
        load(CLEAN + "x\n" * table.MAX_ROWS)
    with (tmp_path / "clips.csv").open("wb") as file:
        file.truncate(table.MAX_BYTES + 1)
    with pytest.raises(InputError, match="the limit is 256 MiB"):
        load()
    with xlsxwriter.Workbook(tmp_path / "clips.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "file")
        sheet.write("XFD9000", "stray")
    with pytest.raises(InputError, match="reaches cell XFD9000"):
        load(name="clips.xlsx")


@reusing_the_folder
@given(st.text("abé ,;|\"'#", min_size=1).filter(str.strip), st.sampled_from(",;\t|"))
def test_any_label_survives_any_separator(load, tmp_path, label, delimiter):
    with (tmp_path / "clips.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([ROWS[0], ["car/a.wav", label, ""]])
    assert load().clips == [Clip("car/a.wav", "car/a.wav", label.strip())]


@reusing_the_folder
@given(st.integers(0, len(CLEAN)), st.text(',;"\n\r\t\0/\\. a', min_size=1))
def test_damage_never_loses_a_clip_in_silence(load, at, junk):
    try:
        listing = load(CLEAN[:at] + junk + CLEAN[at:])
    except InputError as error:
        assert "clips.csv" in str(error)
    else:
        assert len(listing.clips) == 3 or listing.problems or listing.notes
