# Add your site's account and partitions in a second profile; docs/cluster.md has an example.
__use_yte__: true
__definitions__:
  - from snakemake_executor_plugin_slurm.job_status_query import get_min_job_age

executor: slurm
jobs: 50
local-cores: 2 # for the tiny jobs, which stay on the login node
max-threads: 2 # so that every job fits on any node
retries: 2 # each with twice the memory and time, and none after a refusal
latency-wait: 60

# squeue needs no accounting database. But it must remember a finished job for longer than the
# executor's longest pause, 180 s. SLURM's MinJobAge is 300 s by default.
slurm-status-command: ?"sacct" if 0 < (get_min_job_age() or 0) <= 200 else "squeue"
slurm-init-seconds-before-status-checks: 5
seconds-between-status-checks: 5

# As a script, a job's command passes through one shell fewer, which keeps `$` in a path intact.
slurm-pass-command-as-script: true
# Jobs start in the project's folder. Others can write it, so it must stay off the import path.
precommand: export PYTHONSAFEPATH=1
