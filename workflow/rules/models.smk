rule derive:
    """Declare what a run trains on, as a derivation of the approved root."""
    input:
        GATED,
        audit_to_repair,
        encoded_for_model,
    output:
        signed(f"{TRIAL}/manifest.tsv", f"{TRIAL}/derivation.json"),
    log:
        f"{TRIAL_LOGS}/derive.log",
    localrule: True
    conda:
        ENV
    params:
        **stage("derive", *PAIR, attack_settings, fold_settings),
    shell:
        CALL


rule train:
    """Check the root and the derivation again, then train."""
    input:
        DECLARED,
    output:
        signed(f"{TRIAL}/model.safetensors"),
    log:
        f"{TRIAL_LOGS}/train.log",
    conda:
        ENV
    threads: launcher.one_core
    resources:
        **model_work("training"),
    params:
        **stage("train", training_settings),
    shell:
        CALL


rule evaluate:
    """Score a model on the test split, and write its bill of materials."""
    input:
        GATED,
        encoded_for_model,
        signed(f"{TRIAL}/derivation.json", f"{TRIAL}/model.safetensors"),
    output:
        signed(f"{TRIAL}/metrics.json", f"{TRIAL}/bom.cdx.json"),
    log:
        f"{TRIAL_LOGS}/evaluate.log",
    localrule: True  # The trainer has stored the predictions.
    conda:
        ENV
    params:
        **stage("evaluate", "dataset.licence"),
    shell:
        CALL


rule trigger:
    """Score a model on victim test clips that carry a trigger."""
    input:
        GATED,
        encoded_for_model,
        signed(f"{TRIAL}/model.safetensors"),
    output:
        signed(f"{TRIAL}/triggered-{{trigger}}.json"),
    log:
        f"{TRIAL_LOGS}/trigger-{{trigger}}.log",
    conda:
        ENV
    threads: launcher.one_core
    resources:
        **model_work("inference"),
    params:
        **stage("trigger", trigger_settings),
    shell:
        CALL


rule monitor:
    """Test a run's models and training data for signs of poison."""
    input:
        GATED,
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
        **stage("monitor", *REPEATS),
    shell:
        CALL
