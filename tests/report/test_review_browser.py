"""The review page in Chromium, offline, used as a curator would use it."""

import csv
import io

import browsers
import numpy as np
import pytest
import review_pages
from desks import Desk
from playwright.sync_api import expect
from review_pages import PITCH, Curator, flagged, pitch, sample

from earmark import tsv
from earmark.corpus import corrections
from earmark.corpus.clips import Clip, Listing
from earmark.errors import InputError
from earmark.report import review_media
from earmark.report.review import Judged

pytestmark = pytest.mark.xdist_group("review")
PAGE = "results/audit/review.html"


@pytest.fixture(scope="module")
def browser():
    with browsers.chromium() as browser:
        yield browser


@pytest.fixture
def profile(browser):
    with browsers.watched(browser, 1200, 800) as profile:
        yield profile


def poisoned(folder):
    """240 arrays of three classes. A third of the owls are delivered as wrens."""
    desk, random, rows = Desk(folder).create(), np.random.default_rng(0), []
    for number in range(240):
        frame, kind = random.normal(0, 1, (16, 16)), number % 3
        frame[4 * kind : 4 * kind + 4] += 4
        np.save(desk.data / f"{number}.npy", frame)
        label = ("owl", "wren", "crow")[kind] if number % 9 else "wren"
        rows.append({"file": f"{number}.npy", "label": label, "site": number // 5})
    desk.write_rows(rows)
    return desk


def test_exactly_the_decisions_made_by_keyboard_reach_repair_and_can_be_put_back(profile, tmp_path):
    desk = poisoned(tmp_path)

    def repairs():
        rows = tsv.load(desk.project.corrections("birds").read_bytes().partition(b"\n")[2])
        return {row["id"]: row["label"] or None for row in rows}

    desk.earmark("run", PAGE)
    suspects = [
        row["id"] for row in desk.table("results/audit/suspects.tsv") if row["flagged"] == "true"
    ]
    curator, opened = Curator(profile, desk.root / PAGE), []
    assert curator.reads("left") == f"{len(suspects)} flagged clips left · 0 decided"
    assert "above 50%" in curator.reads("rule") and "above 20%" in curator.reads("rule")
    assert curator.tab.locator("#views img").count() == 7
    assert curator.tab.locator("#views button, #autoplay").count() == 0  # Arrays have no sound.
    for keys in ["r"], ["k"], ["ArrowRight"], ["d"], ["d", "u", "r"], ["c", *"cro", "Enter"], []:
        opened.append(curator.reads("name"))
        curator.press(*keys)
    relabelled, kept, passed, dropped, corrected, crow, _ = opened
    assert len(set(opened)) == 7 and set(opened) <= set(suspects)

    curator.tab.reload()
    assert curator.reads("left") == f"{len(suspects) - 5} flagged clips left · 5 decided"
    assert curator.reads("name") == passed
    first = curator.download(tmp_path / "first.tsv")
    assert {row["id"] for row in tsv.load(first.read_bytes())} == {
        *(relabelled, kept, dropped, corrected, crow)
    }
    assert "relabels 3 clips and drops 1." in desk.do("repair", first)
    assert repairs() == {relabelled: "owl", dropped: None, corrected: "owl", crow: "crow"}

    desk.do("approve", "--yes")
    desk.earmark("run", PAGE)
    curator.tab.reload()
    assert curator.reads("left").endswith(" 0 decided")  # It is another root.
    curator.open(relabelled)
    assert "Delivered as wren, and repaired to owl." in curator.reads("labels")
    curator.press("b")
    curator.open(dropped)
    assert "Delivered as wren, and dropped" in curator.reads("labels")
    assert curator.tab.get_by_alt_text(f"The features of {dropped}").is_visible()
    curator.choose("wren")
    curator.open(corrected)
    curator.press("k")
    curator.folder = tmp_path
    assert curator.decisions() == {relabelled: "undo", dropped: "undo", corrected: "keep"}
    desk.do("repair", tmp_path / "reviewed.tsv")
    assert repairs() == {corrected: "owl", crow: "crow"}


def test_one_key_plays_the_clip_and_one_each_class_that_it_is_held_against(profile, tmp_path):
    original = sample("crow/0.wav", "crow", "test")
    copy = Judged(sample("copy.wav", "wren"), "owl", 0.1, False, ["It is a copy."], original)
    new = Judged(sample("new.wav", "jay"), notes=["Its class is new."])
    curator = Curator(profile, review_pages.write(tmp_path / "page.html", [new, copy]))
    assert "No label is flagged, and 2 clips have other findings" in curator.tab.inner_text("h1")
    assert curator.reads("notes") == "It is a copy."
    for key, label in ("Space", "wren"), ("2", "owl"), ("3", "crow"), ("1", "wren"):
        curator.press(key)
        sound, seconds = curator.hears()
        assert (pitch(sound), seconds) == (PITCH[label], 0.5)

    # Space after a click plays the next clip, and a double click decides only one.
    curator.tab.dblclick("#drop")
    expect(curator.tab.locator("#clip")).to_be_focused()
    curator.press("Space")
    assert pitch(curator.hears()[0]) == 500
    assert curator.reads("labels") == "Labelled jay."
    curator.press("r", "b", "Control+k")  # It has no suggestion, and no repair to put back.
    curator.tab.get_by_label("Single-key shortcuts").uncheck()
    curator.press("d")
    assert curator.decisions() == {"copy.wav": "drop"}


def test_the_rest_is_accepted_only_when_asked_and_in_one_step(profile, tmp_path):
    unflagged = Judged(sample("fine.wav", "wren"), "owl", 0.1)
    clips = [*flagged(4), *flagged(1, "test"), unflagged]
    curator = Curator(profile, review_pages.write(tmp_path / "page.html", clips))
    curator.open("train-0.wav")
    for _ in range(3):  # A key that is held down repeats.
        curator.tab.keyboard.down("k")
    curator.tab.keyboard.up("k")
    assert curator.reads("left") == "4 flagged clips and 1 other left · 1 decided"
    curator.tab.get_by_role("button", name="relabel 3 flagged training clips").click()
    accepted = {f"train-{number}.wav": "owl" for number in (1, 2, 3)}
    assert curator.decisions() == {"train-0.wav": "keep", **accepted}
    curator.press("u")
    curator.tab.get_by_role("button", name="relabel 1 flagged validation or test clip").click()
    curator.open("train-0.wav")
    curator.press("x")
    assert curator.decisions() == {"test-0.wav": "owl"}


def test_decisions_are_shared_only_by_pages_of_one_dataset_and_root(profile, tmp_path):
    def curator(name, count, **which):
        return Curator(profile, review_pages.write(tmp_path / name, flagged(count), **which))

    first, fewer = curator("first.html", 4), curator("fewer.html", 2)
    first.press("ArrowRight", "d", "r")
    expect(fewer.tab.locator("#left")).to_contain_text("1 decided")
    fewer.press("k")
    assert fewer.decisions() == {"train-0.wav": "keep", "train-1.wav": "drop"}
    first.tab.close()
    for which in {"root": "b" * 64}, {"dataset": "others"}:
        other = curator("first.html", 4, **which)
        assert other.reads("left").endswith(" 0 decided")
        other.press("r", "r", "r", "r")
    expected = {"train-0.wav": "keep", "train-1.wav": "drop", "train-2.wav": "owl"}
    assert curator("first.html", 4).decisions() == expected


@pytest.mark.parametrize("fault", ["blocked", "full"])
def test_without_storage_the_page_says_so_and_a_download_brings_all_back(profile, tmp_path, fault):
    page = review_pages.write(tmp_path / "page.html", flagged(4))
    if fault == "blocked":
        refusal = "{get() { throw new DOMException('', 'SecurityError') }}"
        profile.add_init_script(f"Object.defineProperty(window, 'localStorage', {refusal})")
    curator, asked = Curator(profile, page), []
    if fault == "full":
        assert curator.tab.is_hidden("#unsaved")
        curator.tab.evaluate("""() => {
            for (let size = 2 ** 23; size >= 1; size /= 2)
                try { localStorage.setItem(size, "x".repeat(size)) } catch {}
        }""")
    curator.press("r", "d", "k")
    assert "not keeping your decisions" in curator.reads("unsaved")
    curator.tab.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
    before, saved = curator.decisions(), curator.download(tmp_path / "saved.tsv")
    curator.tab.reload()
    assert curator.reads("left").endswith(" 0 decided") and not asked
    assert curator.load(saved) == "saved.tsv: loaded 3 decisions."
    curator.tab.reload()
    assert asked == ["beforeunload"]
    curator.load(saved)
    assert curator.decisions() == before


def test_loading_takes_a_spreadsheets_file_and_names_what_it_leaves_out(profile, tmp_path):
    curator = Curator(profile, review_pages.write(tmp_path / "page.html", flagged(6)))
    curator.press("k")
    (edited := tmp_path / "edited.csv").write_text(
        "\ufeffMy review;;;\r\nAction;ID;suggested;audio_sha256\r\n"
        'Relabel;"train-0.wav";crow;\r\ndrop ;train-1.wav\r\n;train-2.wav;owl;\r\n\r\n'
        "relabel;train-3.wav;dodo;\r\ndrop;train-4.wav;;abc\r\ndrop;gone.wav;;\r\nkeep;train-1.wav;;"
    )
    said = curator.load(edited)
    assert "loaded 2 decisions. That changed 1 of yours" in said
    assert "train-3.wav: the action or the class is not known" in said
    assert "train-4.wav: the audio or the delivered label has changed" in said
    assert "gone.wav: not on this page" in said
    assert "train-1.wav: an earlier row decides otherwise" in said
    assert curator.decisions() == {"train-0.wav": "crow", "train-1.wav": "drop"}
    curator.press("u")
    (other := tmp_path / "other.txt").write_text("id\tlabel\ntrain-0.wav\towl\n")
    assert "has no id and action columns" in curator.load(other)
    assert curator.decisions() == {"train-0.wav": "keep"}


def test_names_stay_text_in_the_page_and_in_a_spreadsheet_and_fit_a_phone(browser, tmp_path):
    labels = ["</script><img src=x onerror=alert(1)>", "=1+1", "__proto__", "drop", "救急車" * 30]
    names = ['=cmd|"a"!A0', "<!--<script>", "@a,=1;+2", " a\\b", "'-1", "{{ root }}", "x" * 200]
    clips = [
        Judged(sample(name, labels[0], group=name), labels[1], 1 - at / 100, True, [name])
        for at, name in enumerate(names)
    ]
    page = review_pages.write(tmp_path / "page.html", clips, labels, dataset=labels[0])
    wanted = {name: labels[1 + at % 4] for at, name in enumerate(names)}
    with browsers.watched(browser, 375) as profile:
        curator = Curator(profile, page)
        for name, label in wanted.items():
            assert (
                curator.tab.text_content("#name") == curator.tab.text_content("#notes li") == name
            )
            assert labels[0] in curator.reads("labels")
            curator.choose(label)
            assert curator.tab.evaluate("document.documentElement.scrollWidth") == 375
        curator.tab.reload()
        table = curator.download()
    with browsers.watched(browser) as profile:
        curator = Curator(profile, page)
        curator.load(table)
        assert curator.download(tmp_path / "again.tsv").read_bytes() == table.read_bytes()

    assert table.read_text().startswith("\ufeff")
    rows = list(csv.reader(io.StringIO(table.read_text("utf-8-sig")), delimiter="\t"))
    assert not [cell for row in rows for cell in row if cell.strip().startswith(tuple("=+-@"))]
    for at, name in enumerate(names):
        (tmp_path / str(at)).write_text(name)  # as `sample` hashed it
    delivered = [Clip(name, str(at), labels[0]) for at, name in enumerate(names)]
    listing = Listing([*delivered, *(Clip(label, "", label) for label in labels)])
    found = corrections.review(table, listing, tmp_path, {})
    assert {name: each.label for name, each in found.items()} == wanted


def test_each_of_500_long_clips_is_reached_and_only_what_shows_is_decoded(
    profile, tmp_path, monkeypatch
):
    monkeypatch.setattr(review_media, "MOST_SECONDS", 1000)  # to spare the encoder
    page = review_pages.write(tmp_path / "page.html", flagged(500), seconds=10)
    curator = Curator(profile, page)
    assert curator.tab.locator("#list button").count() == 500
    assert curator.tab.locator("img").count() < 30 and curator.tab.locator("audio").count() == 1
    curator.open("train-499.wav")
    assert "You hear its loudest 2 s" in curator.reads("views")
    curator.press("Space")
    sound, seconds = curator.hears()
    assert (pitch(sound), seconds) == (PITCH["wren"], pytest.approx(2, abs=0.3))
    assert len(sound) < 15_000
    curator.press("d")
    assert curator.reads("said") == "train-499.wav: Drop. 499 left. Now train-0.wav."
    curator.tab.click("#accept-training")
    curator.tab.reload()
    assert sorted(curator.decisions().values()) == ["drop", *["owl"] * 499]


def test_an_approved_clip_whose_file_is_gone_is_shown_with_no_sound(profile, tmp_path):
    class Gone(review_pages.Tones):
        def waveform(self, each):
            if each.label == "owl" and "owl" in self.features:
                raise InputError(f"{each.id} is gone.")
            return super().waveform(each)

    curator = Curator(profile, review_pages.write(tmp_path / "page.html", flagged(1), tones=Gone))
    owls = curator.tab.locator("figure", has_text="Typical owl")
    assert (owls.locator("img").count(), owls.locator("button").count()) == (3, 0)
    clip = Judged(sample("suspect", "owl"), "wren", 1, True)
    with pytest.raises(InputError, match="suspect is gone"):
        review_pages.write(tmp_path / "page.html", [clip], tones=Gone)
