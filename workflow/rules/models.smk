rule derive:
    """Declare what a run trains on, as a derivation of the approved root."""
    input:
        declaration,
    output:
        signed(f"{SEED}/manifest.tsv", f"{SEED}/derivation.json"),
    log:
        "logs/{run}/seed-{seed}/derive.log",
    localrule: True
    conda:
        ENV
    params:
        **stage("derive"),
    shell:
        CALL


rule train:
    """Check the root and the derivation again, then train."""
    input:
        declared,
    output:
        signed(f"{SEED}/model.safetensors"),
    log:
        "logs/{run}/seed-{seed}/train.log",
    conda:
        ENV
    threads: launcher.one_core
    resources:
        **needs("training"),
    params:
        **stage("train"),
    shell:
        CALL


rule evaluate:
    """Score a model on the test split, and write its bill of materials."""
    input:
        GATED,
        signed(f"{SEED}/derivation.json", f"{SEED}/model.safetensors"),
    output:
        signed(f"{SEED}/metrics.json", f"{SEED}/bom.cdx.json"),
    log:
        "logs/{run}/seed-{seed}/evaluate.log",
    localrule: True  # The trainer has stored the predictions.
    conda:
        ENV
    params:
        **stage("evaluate"),
    shell:
        CALL


rule trigger:
    """Score a model on victim test clips that carry a trigger."""
    input:
        GATED,
        signed(f"{SEED}/model.safetensors"),
    output:
        signed(f"{SEED}/triggered-{{trigger}}.json"),
    log:
        "logs/{run}/seed-{seed}/trigger-{trigger}.log",
    conda:
        ENV
    threads: launcher.one_core
    resources:
        **needs("inference"),
    params:
        **stage("trigger"),
    shell:
        CALL


rule monitor:
    """Test a run's models and training data for signs of poison."""
    input:
        monitor_inputs,
    output:
        signed("results/{run}/monitors.tsv"),
    log:
        "logs/{run}/monitor.log",
    conda:
        ENV
    threads: launcher.one_core
    resources:
        **needs("analysis"),
    params:
        **stage("monitor"),
    shell:
        CALL
