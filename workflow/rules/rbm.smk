# Restricted Boltzmann machines: training, exact spectra, samples, and the tables of them all.

from olmcore._pipeline.rbm import work
from olmcore._pipeline.rbm.experiments import plan_runs

with plain_errors():
    RBM_RUNS = {
        frozenset(run.wildcards.items()): run for run in plan_runs(config, RESULTS / "models")
    }

RBM_ENUMERATED = [run for run in RBM_RUNS.values() if run.enumerated]
RBM_SAMPLED = [run for run in RBM_RUNS.values() if run.samples]
RBM_DRAWN = [run for run in RBM_RUNS.values() if run.digits]

RBM_RUN = "{experiment}/n{n}_seed{seed}"
RBM_MODEL = RESULTS / f"models/{RBM_RUN}.npz"
RBM_DRAWS = RESULTS / f"runs/{RBM_RUN}.draws.npz"
RBM_MODELS = [str(RBM_MODEL).format(**run.wildcards) for run in RBM_RUNS.values()]


def run_at(wildcards):
    return RBM_RUNS[frozenset(wildcards.items())]


def of_run(name):
    """The function of the wildcards that gives this attribute of a machine's `Run`."""
    return lambda wildcards: getattr(run_at(wildcards), name)


def run_data(wildcards):
    return prepared(of_run("dataset")(wildcards))


def run_test_set(wildcards):
    name = of_run("test_set")(wildcards)
    return [prepared(name)] if name else []


def run_priority(wildcards):
    return work.total_seconds(run_at(wildcards))


def run_threads(estimate):
    """Snakemake fixes threads before any data are prepared, so they go by the machine alone."""
    return lambda wildcards: threads_for(estimate(run_at(wildcards), work.Shape()).seconds)


def run_needs(estimate):
    def of_job(wildcards):
        run = run_at(wildcards)
        return estimate(run, work.as_units(run, work.shape_of(run_data(wildcards))))

    return needs(
        megabytes=lambda wildcards, input: of_job(wildcards).megabytes,
        seconds=lambda wildcards, input: of_job(wildcards).seconds,
    )


def run_rows(kind):
    return RESULTS / f"runs/{RBM_RUN}.{kind}.csv"


def rows_file(run, kind):
    return str(run_rows(kind)).format(**run.wildcards)


rule rbm_train:
    input:
        **reads(data=run_data, test=run_test_set),
    output:
        model=RBM_MODEL,
    log:
        LOGS / f"rbm_train/{RBM_RUN}.log",
    priority: run_priority
    resources:
        **run_needs(work.training),
    params:
        **step(
            "rbm.train",
            seed=SEED,
            held_out=of_run("held_out"),
            training=of_run("training"),
        ),
    shell:
        RUN_STEP


rule rbm_spectrum:
    input:
        **reads(
            model=RBM_MODEL,
            data=run_data,
            test=run_test_set,
        ),
    output:
        spectra=run_rows("spectra"),
        levels=run_rows("levels"),
    log:
        LOGS / f"rbm_spectrum/{RBM_RUN}.log",
    priority: run_priority
    threads: run_threads(work.enumeration)
    resources:
        **run_needs(work.enumeration),
    params:
        **step(
            "rbm.spectrum", seed=SEED, held_out=of_run("held_out"), deltas=config["rbm"]["deltas"]
        ),
    shell:
        RUN_STEP


rule rbm_sample:
    input:
        **reads(
            model=RBM_MODEL,
            data=run_data,
            test=run_test_set,
        ),
    output:
        samples=run_rows("samples"),
        digits=run_rows("sample_digits"),
        draws=RBM_DRAWS,
    log:
        LOGS / f"rbm_sample/{RBM_RUN}.log",
    priority: run_priority
    threads: run_threads(work.sampling)
    resources:
        **run_needs(work.sampling),
    params:
        **step(
            "rbm.sample",
            seed=SEED,
            held_out=of_run("held_out"),
            samples=of_run("samples"),
            max_sweeps=of_run("max_sweeps"),
            dataset=of_run("dataset"),
            digits=of_run("digits"),
        ),
    shell:
        RUN_STEP


rule rbm_digits:
    input:
        **reads(model=RBM_MODEL),
    output:
        digits=run_rows("digits"),
    log:
        LOGS / f"rbm_digits/{RBM_RUN}.log",
    priority: FIRST
    resources:
        **run_needs(work.imaging),
    params:
        **step("rbm.digits", seed=SEED, dataset=of_run("dataset"), digits=of_run("digits")),
    shell:
        RUN_STEP


rule rbm_tables:
    input:
        **reads(
            spectra=[rows_file(run, "spectra") for run in RBM_ENUMERATED],
            levels=[rows_file(run, "levels") for run in RBM_ENUMERATED],
            samples=[rows_file(run, "samples") for run in RBM_SAMPLED],
            digits=[
                rows_file(run, "sample_digits" if run.samples else "digits") for run in RBM_DRAWN
            ],
            originals=sorted({prepared(run.dataset) for run in RBM_DRAWN}),
        ),
    output:
        spectra=table("rbm_spectra"),
        levels=table("rbm_levels"),
        samples=table("rbm_samples"),
        digits=table("rbm_digits"),
    log:
        LOGS / "rbm_tables.log",
    priority: FIRST
    localrule: True
    resources:
        **needs(megabytes=lambda wildcards, input: 100 + 10 * megabytes_of(input)),
    params:
        **step("rbm.tables", digits=max((run.digits for run in RBM_DRAWN), default=0)),
    shell:
        RUN_STEP


rule rbm_limits:
    input:
        **reads(),
    output:
        limits=table("rbm_limits"),
    log:
        LOGS / "rbm_limits.log",
    priority: FIRST
    localrule: True
    resources:
        **needs(),
    params:
        **step(
            "rbm.limits",
            hidden=sorted({run.n_hidden for run in RBM_ENUMERATED}),
            samples=sorted({run.samples for run in RBM_SAMPLED}),
        ),
    shell:
        RUN_STEP


register(
    "rbm",
    tables=["rbm_spectra", "rbm_levels", "rbm_samples", "rbm_digits", "rbm_limits"],
    files=RBM_MODELS,
)
