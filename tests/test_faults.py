"""Kills, full disks, races and damage: nothing is lost, and the exit status says what happened."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from itertools import cycle

import pytest
from harness import MODEL

from earmark import files
from earmark.drills.scratch import overwrite
from earmark.trust.store import Store

TABLE1 = "results/table1.tsv"


def results(lab):
    """By hash, all results but those that name a key or a time."""
    varying = ".att.json", ".tmp", "approval.json", "commitment.json", "bom.cdx.json"
    found = (path for path in lab.project.results.rglob("*") if path.is_file())
    return {
        path.relative_to(lab.root).as_posix(): files.sha256_file(path)
        for path in found
        if not path.name.endswith(varying)
    }


def start_over(lab):
    for made in "results", "store", "logs", "approvals", ".snakemake", lab.project.home:
        shutil.rmtree(lab.root / made)
    lab.project.pin.unlink()


def assert_whole(lab):
    """Each stored object has its name's hash, and each result is a whole stored object."""
    for objects in lab.folder.rglob("sha256"):
        assert Store(objects.parent).damaged(threads=1) == []
    for path in lab.project.results.rglob("[!.]*"):
        assert path.is_dir() or Store(lab.project.store).holds(files.sha256_file(path)), path


def milestones(lab):
    """Patterns for what a run writes, in order. A training's log stands for its saved epoch."""
    made = [*lab.root.glob("logs/**/*.log"), *lab.root.glob("results/**/*.json")]
    return [
        "store/partial/*/memo/*.json"
        if path.name == "train.log"
        else str(path.relative_to(lab.root))
        for path in sorted(made, key=lambda path: path.stat().st_mtime_ns)
        if path.name != "snakemake.log"
    ]


def test_twenty_kills_lose_nothing(lab):
    expected, chance, kills = results(lab), random.Random(0), 0
    steps = milestones(lab)[:-4]  # After those, the run would be over before the kill.
    moments = cycle(sorted(chance.sample(range(len(steps)), 20)))
    start_over(lab)
    while kills < 20:
        step = steps[next(moments)]
        (lab.root / "logs/snakemake.log").unlink(missing_ok=True)
        with lab.running("--cores=2") as process:
            while process.poll() is None and not (
                (lab.root / "logs/snakemake.log").exists() and any(lab.root.glob(step))
            ):
                time.sleep(0.002)
            time.sleep(chance.uniform(0, chance.choice([0.002, 0.02, 0.3])))
        assert process.returncode in (0, -signal.SIGKILL), (lab.folder / "printed").read_text()
        assert_whole(lab)
        if process.returncode:
            kills += 1
        else:
            assert results(lab) == expected
            start_over(lab)
    lab.earmark("run")
    assert results(lab) == expected
    lab.earmark("verify")


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder]
    if sys.platform != "linux" or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a tmpfs is not allowed here")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_full_disk_is_named_and_the_next_run_finishes(lab, small_disk):
    expected, lab = results(lab), lab.copy(small_disk / "lab")
    start_over(lab)
    ballast = small_disk / "ballast"
    for room in 0, 300_000:  # too little for Snakemake itself, then too little for a shard
        ballast.write_bytes(b"")
        ballast.write_bytes(bytes(shutil.disk_usage(small_disk).free - room))
        printed = lab.earmark("run", TABLE1, status=2)
        assert "No space left on device. Free some space" in printed
        assert_whole(lab)
        assert not list(small_disk.rglob(".*.tmp"))
    ballast.unlink()
    lab.earmark("run", TABLE1)
    assert TABLE1 in results(lab) and results(lab).items() <= expected.items()


def test_a_write_that_is_cut_short_leaves_no_object(lab):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    start_over(lab)
    with lab.running(TABLE1, python=sys.executable, preexec_fn=limit) as process:
        assert process.wait() == 2
    printed = (lab.folder / "printed").read_text()
    assert "File too large" in printed and "Traceback" not in printed
    assert_whole(lab)
    assert not list(lab.project.store.rglob(".*.tmp"))


WRITER = """
import random, sys
from pathlib import Path
from earmark.trust.store import Store

for line in sys.stdin:
    store, data = Store(Path(sys.argv[1])), random.Random(line).randbytes(2**20)
    print(store.get(store.put(data)) == data, flush=True)
"""


def test_two_writers_of_one_object_both_succeed(tmp_path):
    def writer():
        command = [sys.executable, "-c", WRITER, tmp_path]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    with writer() as first, writer() as second:
        for number in range(40):
            for each in first, second:
                each.stdin.write(b"%d\n" % number)
            assert first.stdout.readline() == second.stdout.readline() == b"True\n"
    assert len([path for path in (tmp_path / "sha256").rglob("*") if path.is_file()]) == 40
    assert Store(tmp_path).damaged(threads=1) == []
    assert not (tmp_path / "damaged").exists()


@pytest.mark.parametrize("fault", ["missing", "damaged"])
def test_a_shard_is_rebuilt_to_the_approved_hash_and_reported(lab, fault):
    expected, store = results(lab), Store(lab.project.store)
    shard = lab.json("results/dataset/commitment.json")["shards"][0]
    if fault == "missing":
        store.path(shard).unlink()
    else:
        overwrite(store.path(shard), store.get(shard)[:-4] + b"\0\1\2\3")

    printed = lab.earmark("run", MODEL)

    assert f"The shard {shard} was {fault}" in printed
    assert store.holds(shard)
    assert printed.trained == [] and results(lab) == expected
    assert len(list(store.folder.glob(f"damaged/{shard}.*"))) == (fault == "damaged")


def test_a_second_run_is_refused_and_leaves_the_first_alone(lab):
    expected = results(lab)
    start_over(lab)
    with lab.running(TABLE1) as first:
        while not (lab.root / "logs/commit.log").exists() and first.poll() is None:
            time.sleep(0.01)
        os.killpg(first.pid, signal.SIGSTOP)
        printed = lab.earmark("run", TABLE1, status=2)
        os.killpg(first.pid, signal.SIGCONT)
        assert first.wait() == 0
    assert "no other Snakemake process" in printed
    assert TABLE1 in results(lab) and results(lab).items() <= expected.items()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--configfile", "typo.yaml", TABLE1], "Did you mean 'epochs'?"),
        (["--configfile", "broken.yaml"], "broken.yaml is not valid YAML"),
        (["--configfile=absent.yaml"], "absent.yaml: No such file"),
        (["--config", "seeds=some", TABLE1], "seeds is 'some'"),
        (["--forcerun", "gate", "--", "results/table9.tsv"], "produce results/table9.tsv"),
    ],
)
def test_bad_input_gives_status_2_and_a_plain_message(lab, arguments, words):
    (lab.root / "typo.yaml").write_text("train: {epoch: 3}")
    (lab.root / "broken.yaml").write_text("seeds: [0")
    assert words in lab.earmark("run", *arguments, status=2)


def test_status_1_is_for_an_integrity_failure_in_this_run_only(lab):
    lab.edit_row(lab.first("Truck"), label="Car")
    lab.earmark("run", TABLE1, status=1)
    lab.earmark("run", "results/table9.tsv", status=2)
    lab.earmark(
        "run",
        TABLE1,
        "--config",
        "dataset=" + json.dumps({"table": "none.tsv"}),
        status=2,
    )
