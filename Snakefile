# The table of contents. Settings are in config/, rules in workflow/rules/, science in src/olmcore/.


include: "workflow/rules/common.smk"
include: "workflow/rules/claims.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/census.smk"
include: "workflow/rules/ising.smk"
include: "workflow/rules/likelihood.smk"
include: "workflow/rules/search.smk"
include: "workflow/rules/pairwise.smk"
include: "workflow/rules/rbm.smk"
include: "workflow/rules/rbm_figures.smk"
include: "workflow/rules/deep.smk"
include: "workflow/rules/plane.smk"
include: "workflow/rules/principle.smk"
include: "workflow/rules/retrained.smk"
include: "workflow/rules/gaussian.smk"
include: "workflow/rules/selection.smk"
include: "workflow/rules/imax.smk"
include: "workflow/rules/imax_breaking.smk"
include: "workflow/rules/imax_learning.smk"
include: "workflow/rules/analyses.smk"
include: "workflow/rules/study.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        products(),


# Each part (rbm, ...) and each figure (relevance_fig10, ...) is a target.
for target, files in named_targets().items():

    rule:
        name:
            target
        input:
            files,
