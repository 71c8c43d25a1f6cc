rule fetch:
    """Synthesise the demo or download MELAUDIS, unless it is there."""
    input:
        launcher.data_changed,
    output:
        signed("results/dataset/source.json"),
    log:
        "logs/fetch.log",
    localrule: True
    conda:
        ENV
    params:
        **stage("fetch", gated=False),
    shell:
        CALL


rule commit:
    """Read and hash the dataset, compute missing features, and split."""
    input:
        launcher.data_changed,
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
        **stage("commit", "dataset.seconds", "features", "split", gated=False),
    shell:
        CALL


rule sign:
    """Approve the root on first use; afterwards, look up the approval in force."""
    input:
        launcher.data_changed,
        signed("results/dataset/manifest.tsv", "results/dataset/commitment.json"),
    output:
        signed("results/dataset/approval.json"),
    log:
        "logs/sign.log",
    localrule: True
    conda:
        ENV
    params:
        **stage("sign", gated=False),
    shell:
        CALL


rule gate:
    """Stop unless the data has the approved root."""
    input:
        launcher.data_changed,
        signed(DATASET, "results/dataset/commitment.json", "results/dataset/approval.json"),
    output:
        signed("results/dataset/gate.json"),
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
