# Section 3.4 of the relevance paper: the five-spin machines fitted to data, and Figure 7.

from olmcore._pipeline.data.votes_state import worth_another_look
from olmcore.data._datasets.registry import datasets

# A user's data set has no hyphen in its name, so it cannot take one of these files.
FIT_DATA = {"ussc": prepared("ussc-votes"), "mnist9": prepared("mnist-patch")}
FIT_TABLES = {name: table(f"ising_likelihood_{name}") for name in FIT_DATA}
FIT = config["likelihood"]
FIT_SECONDS = 0.06 * len(FIT["resolutions"]) * FIT["searches"] * FIT["sweeps"]
VOTES_STATE = RESULTS / "data/ussc-votes.json"


def look_for_votes_again(outputs):
    """A param would also rerun the job after its own download."""
    if worth_another_look(*outputs["state"]):
        return "the Supreme Court's votes may be found now"


STEPS.other_causes["data.votes"] = look_for_votes_again


rule prepare_votes:
    input:
        **reads(),
    output:
        data=FIT_DATA["ussc"],
        state=VOTES_STATE,
    log:
        LOGS / "prepare_votes.log",
    priority: FIRST
    localrule: True
    resources:
        **needs(),
    params:
        **step("data.votes", file=datasets()["ussc"].file, sha256=datasets()["ussc"].sha256),
    shell:
        RUN_STEP


rule prepare_mnist_patch:
    input:
        **reads(images=MNIST_IMAGES),
    output:
        data=FIT_DATA["mnist9"],
    log:
        LOGS / "prepare_mnist_patch.log",
    priority: FIRST
    localrule: True
    resources:
        **needs(),
    params:
        **step(
            "data.reduce_mnist:patch",
            patch=True,
            n_images=config["mnist"]["n_images"],
            threshold=config["mnist"]["threshold"],
        ),
    shell:
        RUN_STEP


rule fit_likelihood:
    input:
        **reads(data=lambda wildcards: FIT_DATA[wildcards.dataset]),
    output:
        fits=table("ising_likelihood_{dataset}"),
    log:
        LOGS / "fit_likelihood/{dataset}.log",
    wildcard_constraints:
        dataset="|".join(FIT_DATA),
    # The patch has four times as many distinct rows as the votes, and takes twice as long.
    priority: lambda wildcards: FIT_SECONDS * (1.3 if wildcards.dataset == "mnist9" else 0.7)
    threads: min(threads_for(FIT_SECONDS), FIT["searches"])
    resources:
        **needs(seconds=FIT_SECONDS),
    params:
        **step("likelihood.fit", seed=SEED, **FIT),
    shell:
        RUN_STEP


figure_rule(
    "likelihood.draw_relevance_fig7", "Ising machines", reads(**FIT_TABLES, state=VOTES_STATE)
)
claims_rule(
    "likelihood.claims",
    "likelihood",
    reads(
        **FIT_TABLES, ussc_data=FIT_DATA["ussc"], mnist9_data=FIT_DATA["mnist9"], state=VOTES_STATE
    ),
    at_paper_settings=at_paper_settings("mnist"),
)
register(
    "ising",
    tables=[path.stem for path in FIT_TABLES.values()],
    figures=["relevance_fig7"],
    claims=[claims_file("likelihood")],
)
