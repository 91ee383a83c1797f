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


rule draw_relevance_search:
    input:
        **reads(winners=SEARCH_TABLE),
    output:
        **figure("relevance_search", "Ising machines"),
    log:
        LOGS / "relevance_search.log",
    localrule: True
    resources:
        **needs(),
    params:
        **step("search.draw_relevance_search", quick=QUICK),
    shell:
        RUN_STEP


rule search_claims:
    input:
        **reads(winners=SEARCH_TABLE),
    output:
        claims=claims_file("search"),
    log:
        LOGS / "search_claims.log",
    localrule: True
    resources:
        **needs(),
    params:
        **step("search.claims", at_paper_settings=at_paper_settings("search")),
    shell:
        RUN_STEP


register(
    "search",
    tables=[SEARCH_TABLE.stem],
    figures=["relevance_search"],
    claims=[claims_file("search")],
)
