"""A forked job behaves as a process of its own would."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from harness import MODEL

from earmark.stages.glue import forkserver

SERVER = """
from earmark.stages.glue import forkserver
forkserver.serve(lambda arguments, folder: lambda: exec(arguments[0]))
"""
WAITS = "import os, time; print(os.getpid(), flush=True); time.sleep(60)"


@pytest.fixture(scope="module")
def handover():
    return forkserver.start([sys.executable, "-c", SERVER])


@pytest.mark.parametrize(("ending", "status"), [("exit(3)", 3), ("os.kill(os.getpid(), 9)", 137)])
def test_a_job_has_its_callers_folder_environment_and_status(handover, tmp_path, ending, status):
    program = f"import os; print(os.getcwd(), os.environ['WORD'], flush=True); {ending}"
    done = subprocess.run(
        [*handover, program], cwd=tmp_path, env={"WORD": "a=b\né"}, capture_output=True, text=True
    )
    assert (done.stdout, done.returncode) == (f"{tmp_path} a=b\né\n", status)


def test_only_its_user_can_reach_the_server(handover):
    assert Path(handover[-1]).stat().st_mode & 0o077 == 0


def test_a_job_ends_with_its_stand_in_and_answers_ctrl_c(handover):
    for status in -signal.SIGKILL, 1:
        with subprocess.Popen([*handover, WAITS], stdout=subprocess.PIPE) as stand_in:
            job = psutil.Process(int(stand_in.stdout.readline()))
            stand_in.kill() if status < 0 else job.send_signal(signal.SIGINT)
            assert stand_in.wait(10) == status
        for _ in range(100):
            time.sleep(0.1 * job.is_running())
        assert not job.is_running()


def test_jobs_start_afresh_where_no_server_can_listen(lab):
    lab.edit_code("stages/glue/handover.py", 'SOCKET = "socket"', 'SOCKET = "absent/socket"')
    lab.earmark("run", "results/table1.tsv")
    assert lab.rules_run() == {"commit", "sign", "gate", "table1"}


def test_code_that_is_edited_during_a_run_is_the_code_that_runs(lab):
    """Evaluation shares modules with training, so the server holds their old text by then."""
    edited = lab.folder / "code/earmark/stages/glue/reading.py"
    edit = f"open({str(edited)!r}, 'a').write('approved_data = lambda *_: 1 / 0')"
    lab.edit_code("stages/train.py", "-> Outputs:\n", f"-> Outputs:\n    {edit}\n")
    printed = lab.earmark("run", "results/clean/seed-0/metrics.json", status=2)
    assert "Rule evaluate met a fault" in printed and "ZeroDivisionError" in printed
    assert (lab.root / MODEL).exists()


IMPORTS = """
import importlib, threading, torch
from earmark import code, files

torch.cuda.is_available = torch.cuda.init = torch.cuda._lazy_init = lambda: 1 / 0
adapters = (f"earmark.stages.{path.stem}" for path in files.PACKAGE.glob("stages/[!_]*.py"))
for path in code.sources(*adapters):
    if path.suffix == ".py" and path.stem != "__init__":
        parts = path.relative_to(files.PACKAGE.parent).with_suffix("").parts
        importlib.import_module(".".join(parts))
assert threading.active_count() == 1
"""


def test_no_module_that_the_server_may_import_starts_cuda_or_a_thread():
    """A fork could then not use the GPU, or could wait for a lock that nobody holds."""
    subprocess.run([sys.executable, "-c", IMPORTS], check=True)


def test_ctrl_c_ends_a_run_and_its_training(lab):
    net = "import time\ndef make(classes, shape): open('began', 'w'); time.sleep(60)"
    (lab.root / "net.py").write_text(net)
    lab.configure({"model": {"factory": "net.py:make"}})
    with lab.running(MODEL) as run:
        while not (lab.root / "began").exists() and run.poll() is None:
            time.sleep(0.05)
        os.killpg(run.pid, signal.SIGINT)
        assert run.wait(50) == 2
    printed = (lab.folder / "printed").read_text()
    assert "Interrupted. Run the workflow again" in printed and "Traceback" not in printed
