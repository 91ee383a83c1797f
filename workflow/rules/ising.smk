# Section 3.3 of the relevance paper: Figures 3 to 6, the spin glass, and the claims about them.

ISING = config["ising"]
ISING_TABLES = {name: table(f"ising_{name}") for name in ("curves", "peaks", "levels", "probes")}

GLASS_SECONDS = ISING["glass_samples"] * sum(0.002 + 6e-11 * 2**n for n in ISING["glass"])
LARGE_GLASS_SECONDS = (
    ISING["large_glass_samples"]
    * ISING["large_glass_sweeps"]
    * sum(5e-10 * n * (n + 100) for n in ISING["large_glass"])
)


rule ising_families:
    input:
        **reads(),
    output:
        **ISING_TABLES,
    log:
        LOGS / "ising_families.log",
    priority: 5
    resources:
        **needs(seconds=5),
    params:
        **step(
            "ising.families",
            **{key: ISING[key] for key in ("ferromagnet", "star", "star_scan", "recursive")},
        ),
    shell:
        RUN_STEP


rule ising_structure:
    input:
        **reads(),
    output:
        structure=table("ising_structure"),
    log:
        LOGS / "ising_structure.log",
    priority: 2
    resources:
        **(needs(megabytes=1200, seconds=60) if max(ISING["structure"]) > 8 else needs()),
    params:
        **step("ising.structure", spins=ISING["structure"]),
    shell:
        RUN_STEP


rule ising_spin_glass:
    input:
        **reads(),
    output:
        glass=table("ising_spin_glass"),
    log:
        LOGS / "ising_spin_glass.log",
    priority: GLASS_SECONDS
    threads: threads_for(GLASS_SECONDS)
    resources:
        **needs(seconds=GLASS_SECONDS),
    params:
        **step("ising.spin_glass", seed=SEED, spins=ISING["glass"], samples=ISING["glass_samples"]),
    shell:
        RUN_STEP


rule ising_large_glass:
    input:
        **reads(),
    output:
        glass=table("ising_large_glass"),
    log:
        LOGS / "ising_large_glass.log",
    priority: LARGE_GLASS_SECONDS
    threads: threads_for(LARGE_GLASS_SECONDS)
    resources:
        **needs(seconds=LARGE_GLASS_SECONDS),
    params:
        **step(
            "ising.large_glass",
            seed=SEED,
            spins=ISING["large_glass"],
            samples=ISING["large_glass_samples"],
            sweeps=ISING["large_glass_sweeps"],
        ),
    shell:
        RUN_STEP


figure_rule(
    "ising.draw_relevance_fig3",
    "Ising machines",
    reads(curves=table("ising_curves"), peaks=table("ising_peaks")),
)
figure_rule(
    "ising.draw_relevance_fig4",
    "Ising machines",
    reads(curves=table("ising_curves"), peaks=table("ising_peaks"), levels=table("ising_levels")),
)
figure_rule("ising.draw_relevance_fig5", "Ising machines", reads())
figure_rule(
    "ising.draw_relevance_fig6",
    "Ising machines",
    reads(curves=table("ising_curves"), levels=table("ising_levels")),
)
figure_rule(
    "ising.draw_relevance_spin_glass",
    "Ising machines",
    reads(glass=table("ising_spin_glass"), large_glass=table("ising_large_glass")),
)
claims_rule(
    "ising.claims",
    "ising",
    reads(
        peaks=table("ising_peaks"),
        levels=table("ising_levels"),
        probes=table("ising_probes"),
        structure=table("ising_structure"),
        glass=table("ising_spin_glass"),
        large_glass=table("ising_large_glass"),
    ),
    full_glass=ISING["large_glass_samples"] >= 64 and ISING["large_glass_sweeps"] >= 2**14,
)
register(
    "ising",
    tables=[f"ising_{name}" for name in (*ISING_TABLES, "structure", "spin_glass", "large_glass")],
    figures=[*(f"relevance_fig{number}" for number in (3, 4, 5, 6)), "relevance_spin_glass"],
    claims=[claims_file("ising")],
)
