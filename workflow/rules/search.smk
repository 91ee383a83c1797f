# Eq. 13 of the relevance paper, past the census: the best machine found at each size.

SEARCH = config["search"]
SEARCH_TABLE = table("search_winners")
SEARCH_SECONDS = 10 + SEARCH["searches"] * SEARCH["effort"] * sum(
    1.2 + 2e-7 * n**3 for n in SEARCH["spins"] if n > 12
)


rule search_winners:
    input:
        **reads(),
    output:
        winners=SEARCH_TABLE,
    log:
        LOGS / "search_winners.log",
    priority: SEARCH_SECONDS
    threads: min(threads_for(SEARCH_SECONDS), SEARCH["searches"])
    resources:
        **needs(megabytes=400, seconds=SEARCH_SECONDS),
    params:
        **step("search.winners", seed=SEED, **SEARCH),
    shell:
        RUN_STEP


figure_rule("search.draw_relevance_search", "Ising machines", reads(winners=SEARCH_TABLE))
claims_rule(
    "search.claims",
    "search",
    reads(winners=SEARCH_TABLE),
    at_paper_settings=at_paper_settings("search"),
)
register(
    "search",
    tables=[SEARCH_TABLE.stem],
    figures=["relevance_search"],
    claims=[claims_file("search")],
)
