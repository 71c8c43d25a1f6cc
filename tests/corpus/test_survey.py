import csv
import shutil

import pytest

from earmark.corpus.split import assign, relatives
from earmark.corpus.survey import survey
from earmark.errors import InputError
from earmark.settings import Split

MELAUDIS = "Lyg1/2023-09-06_13-15-1.0-Lygon1_FF_1V-Car_L1_2Lanes_RL_stereo.wav"


@pytest.mark.parametrize(
    ("names", "kind", "count"),
    [
        (["car/a.wav", "bus/b.mp3", "README.txt"], "folders", 2),
        (["hot/a.npy", "cold/b.npy"], "arrays", 2),
        ([MELAUDIS, "BG/BG_1.wav", "BG/BG_2.wav"], "melaudis", 1),
    ],
)
def test_layouts_with_no_table(tmp_path, touch, names, kind, count):
    touch(*(f"Zoë's $clips/{name}" for name in names))
    dataset, listing = survey(tmp_path / "Zoë's $clips")
    assert dataset == {"name": "Zoë-s -clips", "kind": kind, "path": f"{tmp_path}/Zoë's $clips"}
    assert len(listing.clips) == count


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        ("Title\nTon;Art\naudio\\a.wav;x\naudio\\b.wav;y", {"file": "Ton", "label": "Art"}),
        (
            "filename,fold,target,category,src_file\na.wav,1,0,x,7\nb.wav,2,1,y,8",
            {"file": "audio/{filename}", "label": "category", "group": "src_file"},
        ),
        (
            "id,label,Split\na,x,train\nb,y,Test",
            {"file": "audio/{id}.wav", "label": "label", "split": "Split"},
        ),
    ],
)
@pytest.mark.parametrize("given", [".", "meta/t.csv"])
def test_a_tables_columns_are_recognised(tmp_path, touch, table, columns, given):
    touch("audio/a.wav", "audio/b.wav", "meta/t.csv")
    (tmp_path / "meta/t.csv").write_text(table)
    (tmp_path / "meta/classes.csv").write_text("id,label\n0,x\n1,y")
    dataset, listing = survey(tmp_path / given)
    assert (dataset["path"], dataset["table"]) == (str(tmp_path), "meta/t.csv")
    assert dataset["columns"] == columns
    assert {c.id: c.label for c in listing.clips} == {"audio/a.wav": "x", "audio/b.wav": "y"}


def test_a_table_of_arrays_with_one_missing(tmp_path, touch):
    touch("a.npy", "b.npy")
    (tmp_path / "t.tsv").write_text("file\tlabel\nz.npy\tx\na.npy\tx\nb.npy\ty")
    dataset, listing = survey(tmp_path)
    assert dataset["kind"] == "arrays"
    assert "'z.npy' is missing" in listing.problems[0]


@pytest.mark.parametrize(
    ("names", "tables", "message"),
    [
        ([], [], "no audio"),
        (["a.wav"], [], "add a CSV"),
        (["audio/car/a.wav", "audio/bus/b.wav"], [], "audio, pass that"),
        (["car/a.wav", "bus/b.npy"], [], "both audio and .npy"),
        (["a.wav"], ["file,label\na.wav,x"] * 2, "several annotation tables: '0.csv', '1.csv'"),
        (["a.wav", "b.wav"], ["file,p,q\na.wav,x,1\nb.wav,y,1"], "label, among 'p', 'q'"),
        (["raw/a.wav", "clean/a.wav"], ["file,label\na.wav,x"], "lead to clips"),
        (["a.wav", "b.wav"], ["a.wav,x\nb.wav,y"], "has no header"),
        (["car/a.wav", "bus/b.wav"], ["file,plot\ncar/a.wav,x\nbus/b.wav,x"], "or the folders"),
        (["car/a.wav", "bus/b.wav"], ['file,label\n"car/a.wav,x'], "row 2 cannot be read"),
    ],
)
def test_an_ambiguous_folder_says_what_to_do(tmp_path, touch, names, tables, message):
    touch(*names)
    for number, table in enumerate(tables):
        (tmp_path / f"{number}.csv").write_text(table)
    with pytest.raises(InputError, match=message):
        survey(tmp_path)


def test_urbansound8k_loads_and_no_recording_spans_two_splits(tmp_path, touch, real_data):
    table = tmp_path / "metadata/UrbanSound8K.csv"
    table.parent.mkdir()
    shutil.copyfile(real_data / "tables/UrbanSound8K.csv", table)
    rows = csv.DictReader(table.read_text().splitlines())
    source = {f"audio/fold{row['fold']}/{row['slice_file_name']}": row["fsID"] for row in rows}
    touch(*source)
    dataset, listing = survey(table)
    file = "audio/fold{fold}/{slice_file_name}"
    assert dataset["columns"] == {"file": file, "label": "class", "group": "fsID"}
    assert (len(listing.clips), len({clip.label for clip in listing.clips})) == (8732, 10)
    splits = assign(listing.clips, relatives(listing.clips, {}), Split(), {})
    assert len({(source[name], splits[name]) for name in source}) == len(set(source.values()))
