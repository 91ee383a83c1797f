# A study of a user's own data: the machines of rbm.smk, summed up over their seeds.

if STUDY:
    STUDY_EXPERIMENTS = {run.experiment: [run.dataset, run.held_out] for run in RBM_RUNS.values()}
    STUDY_DATASETS = sorted({run.dataset for run in RBM_RUNS.values()})

    rule study_data:
        input:
            **reads(data=[prepared(name) for name in STUDY_DATASETS]),
        output:
            experiments=table("study_data"),
            columns=table("study_columns"),
        log:
            LOGS / "study_data.log",
        localrule: True
        resources:
            **needs(megabytes=lambda wildcards, input: 100 + 4 * megabytes_of(input)),
        params:
            **step("study.data", seed=SEED, experiments=STUDY_EXPERIMENTS),
        shell:
            RUN_STEP

    rule study_summary:
        input:
            **reads(
                spectra=table("rbm_spectra"),
                samples=table("rbm_samples"),
            ),
        output:
            summary=table("study_summary"),
            trajectories=table("study_trajectories"),
        log:
            LOGS / "study_summary.log",
        localrule: True
        resources:
            **needs(),
        params:
            **step("study.summary", delta=config["rbm"]["deltas"][0]),
        shell:
            RUN_STEP

    rule draw_study_trajectories:
        input:
            **reads(
                trajectories=table("study_trajectories"),
                limits=table("rbm_limits"),
            ),
        output:
            **figure("study_trajectories", "Study"),
        log:
            LOGS / "study_trajectories.log",
        localrule: True
        resources:
            **needs(),
        params:
            **step("study.draw_study_trajectories", quick=QUICK),
        shell:
            RUN_STEP

    rule draw_study_likelihood:
        input:
            **reads(
                trajectories=table("study_trajectories"),
                experiments=table("study_data"),
            ),
        output:
            **figure("study_likelihood", "Study"),
        log:
            LOGS / "study_likelihood.log",
        localrule: True
        resources:
            **needs(),
        params:
            **step("study.draw_study_likelihood", quick=QUICK),
        shell:
            RUN_STEP

    names = [
        Path(config["datasets"].get(n, {"path": "MNIST"})["path"]).name for n in STUDY_DATASETS
    ]
    PAGE_TITLE = f"A study of RBMs on {', '.join(dict.fromkeys(names))}"
    PAGE_TABLES = {
        "Final machines, in nats: mean ± standard deviation over seeds": table("study_summary"),
        "Data": table("study_data"),
        "Visible units": table("study_columns"),
    }
    register(
        "study",
        figures=["study_trajectories", "study_likelihood"],
        tables=[f"study_{name}" for name in ("summary", "trajectories", "data", "columns")],
        files=RBM_MODELS,
    )
    register("study", tables=["rbm_spectra", "rbm_levels", "rbm_samples", "rbm_limits"])

    onsuccess:
        logger.info(f"Open {PAGE} to see the study.")
