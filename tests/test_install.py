"""The wheel, installed away from the checkout and used as a newcomer would."""

import shutil
import site
import subprocess
import sys
import venv

from harness import REPO

from earmark import config, files, tsv

AWKWARD = """it's "my" $HOME"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, (done.stdout + done.stderr)[-6000:]
    return done.stdout + done.stderr


def test_the_wheel_runs_in_an_empty_folder(lab, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    environment, project = tmp_path / "venv", tmp_path / f"project {AWKWARD}"
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", REPO)
    venv.create(environment, symlinks=True)
    python, earmark = environment / "bin/python", environment / "bin/earmark"
    (wheel,) = tmp_path.glob("dist/*.whl")
    run(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel
    )
    # The dependencies are borrowed. Python reads no .pth file there, so the checkout stays unseen.
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    project.mkdir()
    paths = run(python, "-c", "import sys, earmark; print(earmark.__file__, sys.path)", cwd=project)
    assert paths.startswith(str(packages)) and str(REPO / "src") not in paths

    data = tmp_path / f"clips {AWKWARD}"
    for row in lab.rows():
        (data / row["label"]).mkdir(parents=True, exist_ok=True)
        shutil.copy(lab.data / row["file"], data / row["label"] / row["file"].replace("/", "-"))
    assert "'Car' as target" in run(earmark, "init", data, cwd=project)
    assert config.read([project / config.DEFAULT_FILE])["dataset"]["path"].endswith(AWKWARD)
    small = {
        "seeds": [0],
        "attack": {"rates": [0.01]},
        "model": {"channels": [4]},
        "train": {"epochs": 1},
    }
    files.write(project / f"{AWKWARD}.json", files.readable(small))

    printed = run(earmark, "run", "--full-output", "--configfile", f"{AWKWARD}.json", cwd=project)

    assert f"Snakefile: {packages}/earmark/workflow/Snakefile" in printed
    rows = tsv.load((project / "results/table2.tsv").read_bytes())
    assert [(float(row["rate"]), int(row["flipped"])) for row in rows] == [(0, 0), (0.01, 3)]
    run(earmark, "verify", cwd=project)
    assert (packages / "earmark/workflow/profiles/slurm/config.yaml").exists()

    run(earmark, "export", "results/clean/seed-0", bundle := tmp_path / AWKWARD, cwd=project)
    run(earmark, "keys", "export", "-o", key := tmp_path / "curator.pem", cwd=project)
    assert "Verified" in run(earmark, "verify", bundle, "--key", key, cwd=tmp_path)
