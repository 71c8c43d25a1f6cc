HARDENED = Run(variant="hardened")


rule certified:
    """The hardened model's certified recall, for each class and number of flips."""
    input:
        GATED,
        lambda wildcards: of_trials([launcher.run(wildcards)], "metrics.json"),
    output:
        signed("results/{run}/certified.tsv"),
    log:
        "logs/{run}/certified.log",
    wildcard_constraints:
        run=f"(?=hardened/){runs.PATTERN}",
    localrule: True
    conda:
        ENV
    params:
        **stage("certified", *REPEATS),
    shell:
        CALL


rule risk_trial:
    """Attack the hardened model, and audit every attack, in one fold or for one seed."""
    input:
        GATED,
        ENCODED,
        risk_derivations,
    output:
        signed("results/risk/{fold_or_seed}.json"),
    log:
        "logs/risk/{fold_or_seed}.log",
    wildcard_constraints:
        fold_or_seed=trial.REPEAT,
    conda:
        ENV
    threads: launcher.one_core
    resources:
        **needs("analysis"),
    params:
        **stage("risk_trial", *PAIR, *REPEATS, "audit"),
    shell:
        CALL


rule risk:
    """Both models, with no attack and under random and chosen flips."""
    input:
        GATED,
        of_trials([Run(), *plan.risk_attacks(), HARDENED], "metrics.json"),
        results(f"risk/{each.repeat}.json" for each in Trial.of(Run(), settings)),
    output:
        shown("results/risk.tsv", "Risk"),
        shown("results/risk/exposed.tsv", "Risk"),
        signed("results/risk/gain.json"),
    log:
        "logs/risk/table.log",
    localrule: True
    conda:
        ENV
    params:
        **stage("risk", *REPEATS, "threshold.lift"),
    shell:
        CALL


rule risk_page:
    """How many wrong labels would hurt, and what to do about it, on one page."""
    input:
        GATE,
        rules.risk.output,
        results(["plots/risk.png", "audit/verdict.json", "clean/monitors.tsv"]),
        results(
            [f"{HARDENED}/certified.tsv", Trial.first(settings, "hardened").file("metrics.json")]
        ),
    output:
        shown("results/risk.html", "Risk"),
    log:
        "logs/risk/page.log",
    localrule: True
    conda:
        ENV
    params:
        **stage("risk_page", "seeds", "threshold.lift"),
    shell:
        CALL
