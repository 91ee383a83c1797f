# Section 3.2 of the relevance paper: all +-J machines of a few spins, and the optimal ones.

from olmcore.ising._census.shards import shard_ranges

# The paper's sizes share one job. Each larger one is split by its number of frustrated triangles.
CENSUS_SMALL = list(range(3, 10))
CENSUS_SHARDS = {n: shard_ranges(n) for n in (10, 11, 12)}
CENSUS_LARGE = [n for n in CENSUS_SHARDS if n <= config["census"]["max_spins"]]
CENSUS_SECONDS = {10: 1, 11: 5, 12: 30}  # of a shard
CENSUS_SHARD = "n{n}/frustrated_{low}_{high}"


def census_file(name):
    return RESULTS / "census" / name


def census_shard_files(suffix):
    pattern = str(census_file(f"{CENSUS_SHARD}.{suffix}"))
    return lambda wildcards: [
        pattern.format(n=wildcards.n, low=low, high=high)
        for low, high in CENSUS_SHARDS[int(wildcards.n)]
    ]


def by_census_size(amounts):
    return lambda wildcards, input: amounts[int(wildcards.n)]


def census_rows(kind):
    sizes = ["small", *(f"n{n}" for n in CENSUS_LARGE)]
    return [census_file(f"{size}_{kind}.csv") for size in sizes]


rule census_small:
    input:
        **reads(),
    output:
        censuses=[census_file(f"n{n}.npz") for n in CENSUS_SMALL],
        sizes=census_file("small_sizes.csv"),
        optimal=census_file("small_optimal.csv"),
        spectra=table("census_spectra"),
        curves=table("census_curves"),
        table1=table("relevance_table1"),
        table2=table("relevance_table2"),
    log:
        LOGS / "census_small.log",
    priority: 2
    resources:
        **needs(),
    params:
        **step("census.small", sizes=CENSUS_SMALL),
    shell:
        RUN_STEP


rule census_shard:
    input:
        **reads(),
    output:
        census=census_file(f"{CENSUS_SHARD}.npz"),
        contenders=census_file(f"{CENSUS_SHARD}.contenders.npz"),
        counts=census_file(f"{CENSUS_SHARD}.counts.csv"),
    log:
        LOGS / f"census_shard/{CENSUS_SHARD}.log",
    wildcard_constraints:
        n=r"\d+",
        low=r"\d+",
        high=r"\d+",
    priority: lambda wildcards: CENSUS_SECONDS[int(wildcards.n)]
    resources:
        **needs(
            megabytes=by_census_size({10: 100, 11: 200, 12: 1000}),
            seconds=by_census_size(CENSUS_SECONDS),
        ),
    params:
        **step("census.shard"),
    shell:
        RUN_STEP


rule census_merge:
    input:
        **reads(
            contenders=census_shard_files("contenders.npz"),
            counts=census_shard_files("counts.csv"),
        ),
    output:
        sizes=census_file("n{n}_sizes.csv"),
        optimal=census_file("n{n}_optimal.csv"),
        claims=claims_file("census_n{n}"),
    log:
        LOGS / "census_merge/n{n}.log",
    wildcard_constraints:
        n="|".join(map(str, CENSUS_SHARDS)),
    priority: FIRST
    localrule: True
    resources:
        **needs(),
    params:
        **step("census.merge"),
    shell:
        RUN_STEP


rule census_tables:
    input:
        **reads(
            sizes=census_rows("sizes"),
            optimal=census_rows("optimal"),
        ),
    output:
        sizes=table("census_sizes"),
        optimal=table("census_optimal"),
    log:
        LOGS / "census_tables.log",
    priority: FIRST
    localrule: True
    resources:
        **needs(),
    params:
        **step("join:census"),
    shell:
        RUN_STEP


claims_rule(
    "census.claims",
    "census",
    reads(
        sizes=census_file("small_sizes.csv"),
        optimal=census_file("small_optimal.csv"),
        spectra=table("census_spectra"),
        table1=table("relevance_table1"),
        table2=table("relevance_table2"),
    ),
)
figure_rule(
    "census.draw_relevance_fig2",
    "Ising machines",
    reads(
        spectra=table("census_spectra"),
        curves=table("census_curves"),
        table1=table("relevance_table1"),
    ),
)
figure_rule(
    "census.draw_relevance_fig2_trend",
    "Ising machines",
    reads(sizes=table("census_sizes"), optimal=table("census_optimal")),
)


# The targets census_n11 and census_n12. Each adds its claims, unless the default run has them.
for target in ("census_n11", "census_n12"):

    rule:
        name:
            target
        input:
            (
                claims_file(target)
                if int(target.removeprefix("census_n")) in CENSUS_LARGE
                else optional_claims(target)
            ),


register(
    "ising",
    tables=[
        "relevance_table1",
        "relevance_table2",
        "census_sizes",
        "census_optimal",
        "census_spectra",
        "census_curves",
    ],
    figures=["relevance_fig2", "relevance_fig2_trend"],
    claims=[claims_file("census"), *(claims_file(f"census_n{n}") for n in CENSUS_LARGE)],
)
