"""What jobs ask of a cluster and of a machine's GPUs, and the set-ups that are refused."""

import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch
from harness import MODEL

from earmark import config, files
from earmark.errors import InputError
from earmark.model import device
from earmark.project import Project
from earmark.stages.glue import sizing


def test_requests_follow_the_data_the_attempt_and_the_kind_of_work(tmp_path):
    project = Project.at(tmp_path)
    settings = config.resolve(project, {"train": {"device": "cuda"}})
    needs = sizing.resources(project, settings, {}, lambda wildcards: wildcards)

    def requests(values, attempt=1):
        files.write(project.results / "dataset/gate.json", files.compact({"values": values}))
        return needs["mem_mb"]("training", attempt), needs["runtime"]("training", attempt)

    small, large = requests(10**6), requests(10**8)
    assert small[0] < large[0] and small[1] < large[1]
    assert requests(10**8, attempt=3) == (4 * large[0], 4 * large[1])
    assert requests(10**12, attempt=3)[1] == 24 * 60
    assert (needs["gpu"]("training"), needs["gpu"]("analysis")) == (1, 0)


@pytest.mark.parametrize(
    ("name", "site", "on_gpu"),
    [("auto", True, True), ("cpu", True, False), ("auto", False, False), ("cuda", False, True)],
)
def test_one_setting_places_every_rule_that_needs_a_gpu(lab, name, site, on_gpu):
    lab.configure({"train": {"device": name}})
    given = ["slurm_partition=main", *(["gpu_partition=big", "gpu_type=a100"] if site else [])]
    targets = "results/table3.tsv", "results/certify.tsv"
    plan = lab.earmark("run", *targets, "-n", "-F", "--default-resources", *given)
    jobs = re.findall(r"(?s)rule (\w+):.*?resources: (.*?)\n", plan)

    def rules_with(*resources):
        return {rule for rule, asked in jobs if set(resources) <= set(asked.split(", "))}

    wanted = {"train", "trigger", "certify"} if on_gpu else set()
    assert rules_with("gpu=1") == wanted
    assert rules_with("slurm_partition=big", "gpu_model=a100") == (wanted if site else set())
    assert {"commit", "derive"} <= rules_with("slurm_partition=main")


PROVIDER = """
from snakemake_interface_storage_plugins.storage_object import StorageObjectRead, StorageObjectWrite
from snakemake_interface_storage_plugins.storage_provider import StorageProviderBase

class StorageProvider(StorageProviderBase):
    example_queries = classmethod(lambda _: [])
    is_valid_query = classmethod(lambda _, query: True)

class StorageObject(StorageObjectRead, StorageObjectWrite):
    pass

StorageProvider.__abstractmethods__ = frozenset()
"""


def test_a_run_without_shared_files_is_refused_at_the_start(lab, tmp_path):
    reason = "needs a file system that all of its jobs share"
    assert reason in lab.earmark("run", "--profile=slurm", "--shared-fs-usage=none", status=2)

    files.write(tmp_path / "snakemake_storage_plugin_mock/__init__.py", PROVIDER.encode())
    command = [sys.executable, "-P", "-m", "earmark", "run", "--default-storage-provider=mock"]
    path = ":".join([str(tmp_path), str(files.PACKAGE.parent)])
    done = subprocess.run(
        [*command, "--default-storage-prefix=bucket"],
        cwd=lab.root,
        env=lab.environment | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2 and reason in done.stderr, done.stderr


@pytest.fixture
def gpus(monkeypatch, tmp_path):
    """Fill this list with names, and PyTorch seems to have them. It has no kernels for "K80"."""
    names, ones, patch = [], torch.ones, monkeypatch.setattr
    token = files.sha256(bytes(tmp_path))[:16]

    def ones_on(*size, device=None):
        if device and names[device.index] == "K80":
            raise RuntimeError("CUDA error: no kernel image is available for execution\nAdvice")
        return ones(*size)

    patch(torch, "ones", ones_on)
    patch(torch.cuda, "is_available", lambda: True)
    patch(torch.cuda, "device_count", lambda: len(names))
    patch(torch.cuda, "get_device_name", names.__getitem__)
    patch(torch.cuda, "get_device_capability", lambda _: (3, 7))
    patch(torch.cuda, "get_device_properties", lambda at: SimpleNamespace(uuid=f"{token}-{at}"))
    yield names
    device._gpu.cache_clear()


def as_a_new_job(name):
    device._gpu.cache_clear()
    return device.choose(name)


def test_a_gpu_that_is_too_old_gives_way_to_the_cpu_and_says_why(gpus, caplog):
    gpus.append("K80")
    why = "GPU 0 (K80, compute capability 3.7) gave 'CUDA error: no kernel image is available"
    assert as_a_new_job("auto").type == "cpu" and why in caplog.text
    with pytest.raises(InputError, match=re.escape(why)):
        as_a_new_job("cuda")


def test_jobs_spread_over_the_gpus_that_work_and_each_keeps_its_own(gpus):
    gpus.extend(["A100", "K80", "A100", "A100"])
    assert [as_a_new_job("auto").index for _ in range(5)] == [0, 2, 3, 0, 2]
    assert device.choose("cuda").index == 2


def test_a_jobs_warning_reaches_the_terminal_once(lab):
    lab.edit_code("model/device.py", "    gpu, faults = _gpu()", "    gpu, faults = None, 'old'")
    lab.configure({"train": {"device": "auto"}})
    printed = lab.earmark("run", MODEL, MODEL.replace("seed-0", "seed-1"))
    assert len(printed.trained) == 2 and printed.count("Using the CPU, because") == 1
