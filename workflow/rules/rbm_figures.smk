# Section 4 of the relevance paper: Figures 8, 9 and 10, and its claims about RBMs.

EXACT_EXPERIMENTS = {run.experiment for run in RBM_ENUMERATED}
RATE_EXPERIMENTS = sorted(name for name in EXACT_EXPERIMENTS if name.startswith("cd_rate_"))
MAIN_DELTA = config["rbm"]["deltas"][0]
FIG9_SIZE = 22


figure_rule(
    "rbm.draw_relevance_fig8",
    "RBMs",
    reads(spectra=table("rbm_spectra"), digits=table("rbm_digits")),
    delta=MAIN_DELTA,
)
figure_rule(
    "rbm.draw_relevance_fig8_rates",
    "RBMs",
    reads(spectra=table("rbm_spectra")),
    delta=MAIN_DELTA,
    rates=RATE_EXPERIMENTS,
)
figure_rule("rbm.draw_relevance_fig9", "RBMs", reads(levels=table("rbm_levels")), size=FIG9_SIZE)
figure_rule(
    "rbm.draw_relevance_fig10",
    "RBMs",
    reads(samples=table("rbm_samples"), limits=table("rbm_limits"), digits=table("rbm_digits")),
)
claims_rule(
    "rbm.claims",
    "rbm",
    reads(spectra=table("rbm_spectra"), levels=table("rbm_levels"), samples=table("rbm_samples")),
    delta=MAIN_DELTA,
    rates=RATE_EXPERIMENTS,
    size=FIG9_SIZE,
    at_paper_settings=at_paper_settings("mnist", "rbm"),
)
claims_rule(
    "rbm.references",
    "rbm_references",
    reads(data=prepared("mnist"), limits=table("rbm_limits")),
    at_paper_settings=at_paper_settings("mnist"),
)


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
