rule fetch:
    """Synthesise the demo or download MELAUDIS, unless it is there."""
    output:
        signed("results/dataset/source.json"),
    log:
        "logs/fetch.log",
    localrule: True
    conda:
        ENV
    params:
        **stage("fetch"),
    shell:
        CALL


rule commit:
    """Read and hash the dataset, compute missing features, and split."""
    input:
        launcher.watch,
        signed(["results/dataset/source.json"] if PROVIDED else []),
    output:
        signed(DATASET, "results/dataset/commitment.json"),
    log:
        "logs/commit.log",
    conda:
        ENV
    threads: 8
    resources:
        **needs("features"),
    params:
        **stage("commit"),
    shell:
        CALL


rule sign:
    """Approve the root on first use; afterwards, look up the approval in force."""
    input:
        signed("results/dataset/manifest.tsv", "results/dataset/commitment.json"),
    output:
        signed("results/dataset/approval.json"),
    log:
        "logs/sign.log",
    localrule: True
    conda:
        ENV
    params:
        **stage("sign"),
    shell:
        CALL


rule gate:
    """Stop unless the data has the approved root."""
    input:
        signed(DATASET, "results/dataset/commitment.json", "results/dataset/approval.json"),
    output:
        signed(GATE),
    log:
        "logs/gate.log",
    localrule: True
    conda:
        ENV
    params:
        **stage("gate"),
    shell:
        CALL


rule table1:
    """Clips by class and split."""
    input:
        GATED,
    output:
        shown("results/table1.tsv", "Dataset"),
    log:
        "logs/table1.log",
    localrule: True
    conda:
        ENV
    params:
        **stage("table1"),
    shell:
        CALL
