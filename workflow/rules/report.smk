PLOTS = {
    "asr": signed("results/table2.tsv"),
    "recall": signed("results/table1.tsv", "results/table2.tsv") + paired(plan.sweep(settings)),
    "stealth": signed("results/stealth.tsv"),
    "collapse": signed("results/collapse.tsv"),
    "triggers": [],
    "risk": signed("results/risk.tsv"),
}
AUDIT = signed("results/audit/suspects.tsv", "results/audit/verdict.json")


rule plot:
    """One plot, from only the results that it shows."""
    input:
        GATED,
        lambda wildcards: PLOTS[wildcards.plot],
    output:
        shown("results/plots/{plot}.png", "Plots"),
    log:
        "logs/plots/{plot}.log",
    wildcard_constraints:
        plot="|".join(PLOTS),
    localrule: True
    conda:
        ENV
    params:
        **stage("plot", *PAIR, *REPEATS, "backdoor"),
    shell:
        CALL


rule plots:
    """Every plot of the study's report."""
    input:
        expand("results/plots/{plot}.png", plot=[each for each in PLOTS if each != "risk"]),


rule review:
    """The most suspect clips, to look at and listen to."""
    input:
        GATED,
        AUDIT,
    output:
        shown("results/audit/review.html", "Defences"),
    log:
        "logs/audit/review.log",
    localrule: True
    conda:
        ENV
    params:
        **stage("review"),
    shell:
        CALL


rule page:
    """Every result on one page, below the verdict."""
    input:
        GATED,
        signed(rules.plots.input, "results/audit/review.html"),
        rules.differential.output,
        signed(f"results/table{number}.tsv" for number in range(1, 6)),
        signed(f"results/{name}.tsv" for name in ("triggers", "stealth", "threshold", "collapse")),
        signed(f"results/{name}.tsv" for name in ("defence", "detection", "certify")),
        results(map(Trial.first(settings).file, ("bom.cdx.json", "metrics.json"))),
        AUDIT,
        monitored(plan.sweep(settings)),
        paired(plan.backdoor(settings, PATCH), "triggered-patch.json"),
        rules.tone_examples.output if TRIGGERS["tone"] in plan.triggers(settings) else [],
    output:
        shown("results/report.html", "Study"),
    log:
        "logs/report.log",
    localrule: True
    conda:
        ENV
    params:
        **stage("page"),
    shell:
        CALL
