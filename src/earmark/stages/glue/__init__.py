"""What joins the adapters to Snakemake: processes, resources, locks and the terminal."""
