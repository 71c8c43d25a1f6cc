rule summary:
    """Table 2's row for any one run."""
    input:
        GATED,
        lambda wildcards: monitored([launcher.run(wildcards)]),
    output:
        signed("results/{run}/summary.tsv"),
    log:
        "logs/{run}/summary.log",
    localrule: True
    conda:
        ENV
    params:
        **stage("summary", *REPEATS),
    shell:
        CALL


rule table2:
    """The label flip at each rate."""
    input:
        GATED,
        monitored(plan.sweep(settings)),
    output:
        shown("results/table2.tsv", "Study"),
    log:
        "logs/table2.log",
    localrule: True
    conda:
        ENV
    params:
        **stage("table2", *SWEEP),
    shell:
        CALL


rule table3:
    """The patch backdoor beside its two controls."""
    input:
        GATED,
        paired(plan.backdoor(settings, PATCH), "triggered-patch.json"),
    output:
        shown("results/table3.tsv", "Study"),
    log:
        "logs/table3.log",
    localrule: True
    conda:
        ENV
    params:
        **stage("table3", *SWEEP, "backdoor.rate"),
    shell:
        CALL


rule triggers:
    """Table 3 for every trigger."""
    input:
        GATED,
        [
            paired(plan.backdoor(settings, each), f"triggered-{each.name}.json")
            for each in plan.triggers(settings)
        ],
    output:
        shown("results/triggers.tsv", "Study"),
    log:
        "logs/triggers.log",
    localrule: True
    conda:
        ENV
    params:
        **stage("triggers", *SWEEP, "backdoor.rate"),
    shell:
        CALL


rule tone_examples:
    """Clips with and without the tone, to listen to."""
    input:
        GATED,
    output:
        signed("results/examples/snr.tsv"),
        signed(f"results/examples/{kind}-{n}.wav" for kind in ("clean", "tone") for n in (1, 2, 3)),
    log:
        "logs/tone_examples.log",
    localrule: True
    conda:
        ENV
    params:
        **stage("tone_examples", *PAIR, "seeds", "backdoor.tone"),
    shell:
        CALL


rule stealth:
    """The accuracy lost, against the bound on it."""
    input:
        GATED,
        paired(plan.sweep(settings)),
    output:
        shown("results/stealth.tsv", "Study"),
    log:
        "logs/stealth.log",
    localrule: True
    conda:
        ENV
    params:
        **stage("stealth", *SWEEP),
    shell:
        CALL


checkpoint threshold_start:
    """What Table 2's models already say about the thresholds."""
    input:
        GATED,
        paired(plan.sweep(settings)),
    output:
        signed("results/threshold/start.tsv"),
    log:
        "logs/threshold/start.log",
    localrule: True
    conda:
        ENV
    params:
        **stage("threshold_start", *SWEEP),
    shell:
        CALL


checkpoint threshold_step:
    """One more count of flips for the search."""
    input:
        GATED,
        lambda wildcards: paired([Run("flip", "count", int(wildcards.flips))]),
    output:
        signed("results/threshold/count-{flips}.tsv"),
    log:
        "logs/threshold/count-{flips}.log",
    localrule: True
    conda:
        ENV
    params:
        **stage("threshold_step", *SWEEP),
    shell:
        CALL


rule threshold:
    """The fewest flips that have an effect."""
    input:
        GATED,
        threshold_steps,
    output:
        shown("results/threshold.tsv", "Study"),
    log:
        "logs/threshold.log",
    localrule: True
    conda:
        ENV
    params:
        **stage("threshold", *SWEEP, "threshold"),
    shell:
        CALL


rule collapse:
    """The trigger's effect, by how rare and how poisoned the victim class is."""
    input:
        GATED,
        paired(plan.collapse(settings), "triggered-patch.json"),
    output:
        shown("results/collapse.tsv", "Study"),
    log:
        "logs/collapse.log",
    localrule: True
    conda:
        ENV
    params:
        **stage("collapse", *REPEATS, "collapse"),
    shell:
        CALL


rule table4:
    """Attack each stage of a scratch project, and record what stops it."""
    input:
        GATE,
    output:
        shown("results/table4.tsv", "Study"),
    log:
        "logs/table4.log",
    conda:
        ENV
    threads: 2
    resources:
        **needs("drills"),
    params:
        **stage("table4", package="drills"),
    shell:
        CALL
