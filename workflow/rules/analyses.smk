# Any command as a part of the workflow: one rule for each entry under `analyses`.

ENTRIES = []
if config["analyses"]:
    # It loads the analyses, for which a run of the papers need not wait.
    from olmcore._pipeline.study.entries import plan_entries

    with plain_errors():
        ENTRIES = plan_entries(config, RESULTS, made=RBM_MODELS)

ANALYSED = [entry.files(case) for entry in ENTRIES for case in entry.cases.values()]
ANALYSED_CASES = [case for entry in ENTRIES for case in entry.described()]


def of_case(entry, name):
    """The function of the wildcards that gives this attribute of one of an entry's cases."""
    return lambda wildcards: getattr(entry.cases[wildcards.folder], name)


def entry_threads(entry):
    """A lone job takes the cores that are free. A cluster's nodes may have few."""
    is_lone = len(entry.cases) == 1
    return lambda wildcards: entry.threads or (8 if is_lone and not WORKFLOW.on_cluster else 1)


for entry in ENTRIES:

    rule:
        name:
            f"analysis_{entry.name}"
        input:
            **reads(files=of_case(entry, "inputs")),
        output:
            **{key: entry.home / "{folder}" / name for key, name in entry.outputs.items()},
        log:
            LOGS / "analyses/{folder}.log",
        wildcard_constraints:
            folder=f"{entry.name}(/[^/]+)?",
        threads: entry_threads(entry)
        resources:
            **needs(megabytes=lambda wildcards, input: 700 + 20 * megabytes_of(input), seconds=900),
        params:
            **step(
                f"study.analysis:{entry.name}",
                [entry.module],
                command=entry.command,
                settings=of_case(entry, "settings"),
            ),
        shell:
            RUN_STEP


if ENTRIES:

    rule analyses_table:
        input:
            **reads(results=[files["result"] for files in ANALYSED]),
        output:
            table=table("analyses"),
        log:
            LOGS / "analyses_table.log",
        localrule: True
        resources:
            **needs(),
        params:
            **step("study.analyses_table", cases=ANALYSED_CASES),
        shell:
            RUN_STEP

    register("analyses", tables=["analyses"], files=[f for fs in ANALYSED for f in fs.values()])
