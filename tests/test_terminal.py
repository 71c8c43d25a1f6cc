"""What a run prints: little, in order, and with any refusal last."""

import os
import pty
import shutil
import subprocess
import sys
import termios

import pytest
from harness import MODEL, REPO

from earmark.stages.glue.pace import Pace
from earmark.trust.gate import MISMATCH


def test_a_first_run_of_two_tables_prints_few_lines(first_output):
    assert len(first_output.splitlines()) <= 60
    places = [first_output.index(words) for words in ("First use", "Gate passed", "Table 2")]
    assert places == sorted(places)


def test_a_refusal_of_many_kinds_is_short_and_comes_once_and_last(lab):
    rows, labels = lab.rows(), sorted({row["label"] for row in lab.rows()})
    lab.write_rows(
        [row | {"label": labels[n // 4 % 6]} if n % 4 < 2 else row for n, row in enumerate(rows)]
    )
    for row in rows[1:60:2]:  # Copies under other labels give the run notes to show as well.
        shutil.copy(lab.data / rows[-rows.index(row)]["file"], lab.data / row["file"])
    printed = lab.earmark("run", "results/table2.tsv", status=1)
    assert "more than one label" in printed
    assert len(printed.splitlines()) <= 25 and printed.count(MISMATCH) == 1
    assert printed.endswith("earmark approve --reason TEXT\n")
    assert "CalledProcessError" not in printed and "--settings" not in printed
    assert "Car → Bus" in (lab.root / "logs/gate.log").read_text()


def test_an_option_brings_back_snakemakes_output(lab):
    printed = lab.earmark("run", "results/clean/summary.tsv", "--full-output")
    assert "localrule summary:" in printed and "clean, Truck → Car" in printed


def test_plain_snakemake_on_a_terminal_shows_a_bar_and_the_result(lab):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 120))
    command = [sys.executable, "-m", "snakemake", "-c1", "-s", REPO / "Snakefile"]
    command += ["results/flip/count-1/summary.tsv"]
    with subprocess.Popen(command, cwd=lab.root, env=lab.environment, stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = b""
        with pytest.raises(OSError):  # which is how a terminal ends
            while True:
                shown += os.read(ours, 4096)
    text = shown.decode()
    assert "%|" in text and " of 8 jobs, about " in text and "flip/count-1, Truck → Car" in text
    assert text.count("\n") < 12


def test_a_job_that_dies_without_a_word_is_named(lab):
    (lab.root / "net.py").write_text("import os\ndef make(classes, shape): os.kill(os.getpid(), 9)")
    lab.configure({"model": {"factory": "net.py:make"}})
    last = lab.earmark("run", MODEL, status=2).splitlines()[-1]
    assert last.startswith("✗ Rule train did not finish. See logs/clean/seed-0/train.log")


def test_the_time_left_weighs_each_rule_by_its_own_jobs():
    now = [0.0]
    pace = Pace({"derive": 4, "train": 4}, lambda: now[0])

    def run_two(rule, seconds):
        for job in (1, 2):
            pace.started(job, rule, "")
        now[0] += seconds
        for job in (1, 2):
            pace.finished(job)
        pace.done += 2

    run_two("derive", 1)
    assert pace.summary() == "2 of 8 jobs, time left not known yet"
    run_two("train", 179)
    assert pace.summary() == "4 of 8 jobs, about 3 min left"
