# Snakemake applies this to every run of the workflow. `--workflow-profile none` leaves it out.
logger: earmark # progress and results only; --logger-earmark-full shows everything
rerun-incomplete: true # A killed job's outputs are whole or absent.
scheduler: greedy # The default one starts a solver for every job.
