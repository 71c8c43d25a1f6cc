"""One adapter for each rule, named as the rule is. `job` is what they are given.

`launch` and `glue/` are Snakemake's side.
"""
