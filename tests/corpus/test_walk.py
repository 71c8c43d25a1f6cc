import subprocess
import sys

from earmark.corpus.walk import files


def names(folder, **options):
    return sorted(name for name, _ in files(folder, **options))


def test_litter_is_left_out(tmp_path, touch):
    touch("car/a.wav", "car/._a.wav", ".DS_Store", ".git/x", "__MACOSX/car/a.wav")
    touch("car/Thumbs.db", "Desktop.ini", "~$clips.xlsx")
    assert names(tmp_path) == ["car/a.wav"]


def test_skipped_folders_are_known_by_any_path(tmp_path, touch):
    touch("car/a.wav", "car/results/b.wav", "project/results/c.wav")
    (tmp_path / "alias").symlink_to("project")
    skip = [tmp_path / "alias/results", tmp_path / "absent"]
    assert names(tmp_path, skip=skip) == ["car/a.wav", "car/results/b.wav"]


def test_links_are_followed_but_not_in_circles(tmp_path, touch):
    touch("data/car/a.wav", "elsewhere/b.wav")
    (tmp_path / "data/bus").symlink_to("../elsewhere")
    (tmp_path / "data/car/up").symlink_to("..")
    assert names(tmp_path / "data") == ["bus/b.wav", "car/a.wav"]


def test_broken_links_are_reported_and_not_listed(tmp_path):
    (tmp_path / "a.wav").symlink_to("absent")
    (tmp_path / "b.wav").symlink_to("b.wav")
    reported = []
    assert names(tmp_path, unreadable=lambda name, error: reported.append(name)) == []
    assert reported == ["a.wav", "b.wav"]


def test_walking_needs_no_heavy_import():
    code = "import sys, earmark.corpus.walk; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "polars", "pydantic", "torch"}.intersection(loaded)
