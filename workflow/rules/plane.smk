# RBMs of any size on one plane: their own H[s] and H[E], exact or estimated.

PLANE = config["plane"]
PLANE_EXPERIMENTS = PLANE["experiments"]
if PLANE_EXPERIMENTS is None:
    PLANE_EXPERIMENTS = list(config["rbm"]["experiments"]) if STUDY else ["pcd"]
elif unknown := sorted(set(PLANE_EXPERIMENTS) - set(config["rbm"]["experiments"])):
    with plain_errors():
        raise settings.refusal(("plane", "experiments"), f"there is no experiment {unknown[0]}.")
PLANE_RUNS = [run for run in RBM_RUNS.values() if run.experiment in PLANE_EXPERIMENTS]


def draws_of(wildcards):
    run = run_at(wildcards)
    return [str(RBM_DRAWS).format(**run.wildcards)] if run.samples else []


rule plane_measure:
    input:
        **reads(model=RBM_MODEL, data=run_data, test=run_test_set, draws=draws_of),
    output:
        plane=run_rows("plane"),
    log:
        LOGS / f"plane_measure/{RBM_RUN}.log",
    priority: run_priority
    threads: run_threads(work.annealing)
    resources:
        **run_needs(work.annealing),
    params:
        **step(
            "plane.measure",
            seed=SEED,
            held_out=of_run("held_out"),
            max_sweeps=of_run("max_sweeps"),
            delta=config["rbm"]["deltas"][0],
            max_exact_hidden=config["rbm"]["max_exact_hidden"],
            chains=PLANE["chains"],
            tolerance=PLANE["tolerance"],
        ),
    shell:
        RUN_STEP


rule plane_table:
    input:
        **reads(rows=[rows_file(run, "plane") for run in PLANE_RUNS]),
    output:
        plane=table("rbm_plane"),
    log:
        LOGS / "plane_table.log",
    priority: FIRST
    localrule: True
    resources:
        **needs(),
    params:
        **step("plane.table"),
    shell:
        RUN_STEP


figure_rule("plane.draw_relevance_fig10_own", "RBMs", reads(plane=table("rbm_plane")))
claims_rule("plane.claims", "plane", reads(plane=table("rbm_plane")))


if PLANE_RUNS:
    register("study" if STUDY else "plane", tables=["rbm_plane"])
if any(run.experiment == "pcd" for run in PLANE_RUNS):
    register("plane", figures=["relevance_fig10_own"], claims=[claims_file("plane")])
