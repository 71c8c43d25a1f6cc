"""`scripts/run` on machines with an older glibc, which stand-ins for their tools describe."""

import shutil
import subprocess

import pytest
from harness import REPO

# It notes each use of pip, and makes an environment whose Python is itself.
PYTHON = """
[ "$2" = pip ] && for last; do :; done && echo "${last##*/}" >>"$HOME/installed"
[ "$2" = venv ] && mkdir -p "$3/bin" && cp "$0" "$3/bin/python"
exit 0
"""


@pytest.mark.parametrize(
    ("glibc", "rust", "words", "installed"),
    [
        ("2.17", True, "PyTorch needs 2.28", []),
        ("2.28", False, "pqcrypto's wheel needs 2.34", []),
        ("2.28", True, "Building pqcrypto", ["pqcrypto", f"{REPO.name}[dev]"]),
        ("2.34", False, "Installing Earmark", [f"{REPO.name}[dev]"]),
    ],
)
def test_glibc_is_checked_before_the_large_install(tmp_path, glibc, rust, words, installed):
    for tool in "bash", "cat", "cksum", "cp", "dirname", "mkdir", "true":
        (tmp_path / tool).symlink_to(shutil.which(tool))
    scripts = {"python3": PYTHON, "getconf": f"echo glibc {glibc}", "cc": ""}
    for name, script in (scripts | ({"cargo": ""} if rust else {})).items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "installed").touch()
    environment = {"PATH": tmp_path, "HOME": tmp_path, "EARMARK_VENV": tmp_path / "venv"}

    done = subprocess.run(
        [REPO / "scripts/run", "true"], env=environment, capture_output=True, text=True
    )

    assert words in done.stderr and done.returncode == (0 if installed else 2)
    assert (tmp_path / "installed").read_text().splitlines() == installed
