# A study of a user's own data: the machines of rbm.smk, summed up over their seeds.

if STUDY:
    names = [Path(each["path"]) for each in config["datasets"].values()]
    names = [(path.parent if "*" in path.name else path).absolute().name for path in names]
    PAGE_TITLE = f"A study of {', '.join(dict.fromkeys(names)) or 'your data'}"

if STUDY and RBM_RUNS:
    STUDY_VARIANTS = {run.folder: run for run in RBM_RUNS.values()}.values()
    STUDY_EXPERIMENTS = {
        run.experiment: [run.dataset, run.held_out, run.test_set] for run in STUDY_VARIANTS
    }
    STUDY_DATASETS = sorted({run.dataset for run in STUDY_VARIANTS})
    STUDY_TEST_SETS = sorted({run.test_set for run in STUDY_VARIANTS} - {None, *STUDY_DATASETS})
    STUDY_SCORED_ON = {run.experiment: run.scored_on for run in STUDY_VARIANTS}
    STUDY_VERDICT = RESULTS / "study_verdict.txt"
    STUDY_SUMMARIES = (
        "summary trajectories plane plane_trajectories learning folders machines".split()
    )

    rule study_data:
        input:
            **reads(data=[prepared(name) for name in STUDY_DATASETS + STUDY_TEST_SETS]),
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
                plane=table("rbm_plane"),
                models=RBM_MODELS,
            ),
        output:
            **{name: table(f"study_{name}") for name in STUDY_SUMMARIES},
            verdict=STUDY_VERDICT,
        log:
            LOGS / "study_summary.log",
        localrule: True
        resources:
            **needs(
                megabytes=lambda wildcards, input: 200 + 3 * max(megabytes_of([f]) for f in input)
            ),
        params:
            **step(
                "study.summary",
                delta=config["rbm"]["deltas"][0],
                variants=[run.variant for run in STUDY_VARIANTS],
            ),
        shell:
            RUN_STEP

    figure_rule(
        "study.draw_study_trajectories",
        "Study",
        reads(trajectories=table("study_trajectories")),
    )
    figure_rule(
        "study.draw_study_likelihood",
        "Study",
        reads(
            trajectories=table("study_trajectories"),
            plane=table("study_plane_trajectories"),
            experiments=table("study_data"),
        ),
    )
    figure_rule(
        "study.draw_study_plane", "Study", reads(trajectories=table("study_plane_trajectories"))
    )
    figure_rule(
        "study.draw_study_settings",
        "Study",
        reads(plane=table("study_plane"), summary=table("study_summary")),
        scored_on=STUDY_SCORED_ON,
    )
    if not ENTRIES:
        names = [config["datasets"].get(n, {"path": "MNIST"})["path"] for n in STUDY_DATASETS]
        PAGE_TITLE = (
            f"A study of RBMs on {', '.join(dict.fromkeys(Path(n).name for n in names))}"
        )
    PAGE_NOTES.append(STUDY_VERDICT)
    # While every machine is enumerated, the summary and its figure are on one plane already.
    if not all(run.enumerated for run in PLANE_RUNS):
        PAGE_TABLES["Every size on one plane, in nats: mean ± s.d. over seeds"] = table(
            "study_plane"
        )
        register("study", figures=["study_plane"])
    PAGE_TABLES |= {
        "Final machines, in nats: mean ± standard deviation over seeds": table("study_summary"),
        "How each machine was trained, and whether it passed its check": table(
            "study_machines"
        ),
        "Data": table("study_data"),
        "Visible units": table("study_columns"),
    }
    if len(STUDY_VARIANTS) > 1:
        register("study", figures=["study_settings"])
    register(
        "study",
        figures=["study_trajectories", "study_likelihood"],
        tables=[f"study_{name}" for name in (*STUDY_SUMMARIES, "data", "columns")],
        files=[*RBM_MODELS, STUDY_VERDICT],
    )
    register("study", tables=["rbm_spectra", "rbm_levels", "rbm_samples", "rbm_limits"])
