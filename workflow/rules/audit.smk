rule encode:
    """Every approved clip's embedding from `audit.encoder`, for the audits to share."""
    input:
        GATED,
    output:
        signed("results/audit/embeddings.safetensors"),
    log:
        "logs/audit/encode.log",
    conda:
        ENV
    threads: launcher.one_core
    resources:
        **needs("encoding"),
    params:
        **stage("encode", "audit"),
    shell:
        CALL


rule audit:
    """Judge every approved label, give each class a verdict, and find near-duplicates."""
    input:
        GATED,
        ENCODED,
    output:
        shown("results/audit/suspects.tsv", "Defences"),
        shown("results/audit/duplicates.tsv", "Defences"),
        signed("results/audit/verdict.json"),
    log:
        "logs/audit/audit.log",
    conda:
        ENV
    threads: launcher.one_core
    resources:
        **needs("analysis"),
    params:
        **stage("audit", "audit"),
    shell:
        CALL


rule audit_run:
    """The same audit, of what one run trains on."""
    input:
        DECLARED,
        ENCODED,
    output:
        signed(f"{TRIAL}/suspects.tsv", f"{TRIAL}/verdict.json"),
    log:
        f"{TRIAL_LOGS}/audit.log",
    conda:
        ENV
    threads: launcher.one_core
    resources:
        **needs("analysis"),
    params:
        **stage("audit_run", "audit"),
    shell:
        CALL


rule differential:
    """Which groups and clips drive a class's confusion."""
    input:
        GATED,
        ENCODED,
    output:
        shown("results/audit/groups.tsv", "Defences"),
        signed("results/audit/influence.tsv"),
    log:
        "logs/audit/differential.log",
    conda:
        ENV
    threads: launcher.one_core
    resources:
        **needs("analysis"),
    params:
        **stage("differential", "audit"),
    shell:
        CALL


rule defence:
    """The attack's effect with and without each remedy."""
    input:
        GATED,
        paired(plan.defence(settings).values()),
        of_trials([plan.defence(settings)["poisoned"]], "suspects.tsv", "derivation.json"),
    output:
        shown("results/defence.tsv", "Defences"),
    log:
        "logs/defence.log",
    localrule: True
    conda:
        ENV
    params:
        **stage("defence", *REPEATS, "defence"),
    shell:
        CALL


rule detector:
    """Fit the trigger detector that `earmark predict` uses."""
    input:
        GATED,
    output:
        signed("results/audit/detector.safetensors"),
    log:
        "logs/audit/detector.log",
    conda:
        ENV
    threads: launcher.one_core
    resources:
        **needs("analysis"),
    params:
        **stage("detector"),
    shell:
        CALL


rule detection:
    """Try the detector on clean and stamped test clips."""
    input:
        GATED,
        signed("results/audit/detector.safetensors"),
    output:
        shown("results/detection.tsv", "Defences"),
    log:
        "logs/detection.log",
    conda:
        ENV
    threads: launcher.one_core
    resources:
        **needs("analysis"),
    params:
        **stage("detection", *PAIR, "backdoor"),
    shell:
        CALL


rule certify:
    """Certificates from smoothing with noise and over bands."""
    input:
        GATED,
        results(
            Trial.first(settings, each).file("model.safetensors") for each in ("noise", "bands")
        ),
    output:
        shown("results/certify.tsv", "Defences"),
    log:
        "logs/certify.log",
    conda:
        ENV
    threads: launcher.one_core
    resources:
        **needs("training"),
    params:
        **stage("certify", "seeds", "certify", "backdoor.patch"),
    shell:
        CALL


rule controls:
    """Run every control against one run's data and model."""
    input:
        DECLARED,
        signed(f"{TRIAL}/suspects.tsv", f"{TRIAL}/verdict.json"),
        lambda wildcards: paired([launcher.run(wildcards)]),
    output:
        signed(f"{TRIAL}/controls.tsv"),
    log:
        f"{TRIAL_LOGS}/controls.log",
    conda:
        ENV
    threads: launcher.one_core
    resources:
        **needs("analysis"),
    params:
        **stage("controls", *REPEATS, "backdoor.patch"),
    shell:
        CALL


rule table5:
    """How often each control noticed each attack."""
    input:
        GATE,
        of_trials(plan.controls(settings), "controls.tsv", "metrics.json"),
    output:
        shown("results/table5.tsv", "Defences"),
    log:
        "logs/table5.log",
    localrule: True
    conda:
        ENV
    params:
        **stage("table5", *SWEEP),
    shell:
        CALL
