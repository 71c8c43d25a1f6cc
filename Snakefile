# Snakemake takes the default target from the file that it starts with.
include: "workflow/Snakefile"


rule default:
    default_target: True
    input:
        rules.all.input,
