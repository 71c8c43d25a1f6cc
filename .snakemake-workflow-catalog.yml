# How the Snakemake workflow catalog shows this workflow's usage.
usage:
  mandatory-flags:
    desc: >-
      The rules import the `earmark` package, so install this repository with pip beside
      Snakemake first. docs/install.md has the commands.
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
