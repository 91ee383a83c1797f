# Section 4 of the relevance paper: Figures 8, 9 and 10, and its claims about RBMs.

EXACT_EXPERIMENTS = {run.experiment for run in RBM_ENUMERATED}
RATE_EXPERIMENTS = sorted(name for name in EXACT_EXPERIMENTS if name.startswith("cd_rate_"))
MAIN_DELTA = config["rbm"]["deltas"][0]
FIG9_SIZE = 22


rule draw_relevance_fig8:
    input:
        **reads(
            spectra=table("rbm_spectra"),
            digits=table("rbm_digits"),
        ),
    output:
        **figure("relevance_fig8", "RBMs"),
    log:
        LOGS / "relevance_fig8.log",
    localrule: True
    resources:
        **needs(),
    params:
        **step("rbm.draw_relevance_fig8", quick=QUICK, delta=MAIN_DELTA),
    shell:
        RUN_STEP


rule draw_relevance_fig8_rates:
    input:
        **reads(
            spectra=table("rbm_spectra"),
        ),
    output:
        **figure("relevance_fig8_rates", "RBMs"),
    log:
        LOGS / "relevance_fig8_rates.log",
    localrule: True
    resources:
        **needs(),
    params:
        **step(
            "rbm.draw_relevance_fig8_rates", quick=QUICK, delta=MAIN_DELTA, rates=RATE_EXPERIMENTS
        ),
    shell:
        RUN_STEP


rule draw_relevance_fig9:
    input:
        **reads(levels=table("rbm_levels")),
    output:
        **figure("relevance_fig9", "RBMs"),
    log:
        LOGS / "relevance_fig9.log",
    localrule: True
    resources:
        **needs(),
    params:
        **step("rbm.draw_relevance_fig9", quick=QUICK, size=FIG9_SIZE),
    shell:
        RUN_STEP


rule draw_relevance_fig10:
    input:
        **reads(
            samples=table("rbm_samples"),
            limits=table("rbm_limits"),
            digits=table("rbm_digits"),
        ),
    output:
        **figure("relevance_fig10", "RBMs"),
    log:
        LOGS / "relevance_fig10.log",
    localrule: True
    resources:
        **needs(),
    params:
        **step("rbm.draw_relevance_fig10", quick=QUICK),
    shell:
        RUN_STEP


rule rbm_claims:
    input:
        **reads(
            spectra=table("rbm_spectra"),
            levels=table("rbm_levels"),
            samples=table("rbm_samples"),
        ),
    output:
        claims=claims_file("rbm"),
    log:
        LOGS / "rbm_claims.log",
    localrule: True
    resources:
        **needs(),
    params:
        **step(
            "rbm.claims",
            delta=MAIN_DELTA,
            rates=RATE_EXPERIMENTS,
            size=FIG9_SIZE,
            at_paper_settings=at_paper_settings("mnist", "rbm"),
        ),
    shell:
        RUN_STEP


rule rbm_references:
    input:
        **reads(
            data=prepared("mnist"),
            limits=table("rbm_limits"),
        ),
    output:
        claims=claims_file("rbm_references"),
    log:
        LOGS / "rbm_references.log",
    localrule: True
    resources:
        **needs(),
    params:
        **step("rbm.references", at_paper_settings=at_paper_settings("mnist")),
    shell:
        RUN_STEP


# A config that drops one of the paper's experiments drops its figures with it.
RBM_FIGURES = {
    "relevance_fig8": "cd" in EXACT_EXPERIMENTS,
    "relevance_fig8_rates": bool(RATE_EXPERIMENTS),
    "relevance_fig9": "cd" in EXACT_EXPERIMENTS,
    "relevance_fig10": any(run.experiment == "pcd" for run in RBM_SAMPLED),
}

if any(RBM_FIGURES.values()):
    register(
        "rbm",
        figures=[name for name, wanted in RBM_FIGURES.items() if wanted],
        claims=[claims_file("rbm"), claims_file("rbm_references")],
    )
