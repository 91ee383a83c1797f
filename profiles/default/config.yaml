# Snakemake reads this profile by itself, from beside the Snakefile. `olmcore run` puts it
# beneath the user's profiles.

# Starts the jobs of highest priority first, without calling a solver between jobs.
scheduler: greedy

# Snakemake's default rate, over a longer span. Each finished job leaves a timer that wakes the
# scheduler once in that span, and at one second a few hundred of them occupy a core.
max-jobs-per-timespan: 1000/10s

# Provenance decides what runs again, and the input functions say so in terms of file times.
rerun-triggers: mtime

# A run that was killed resumes by itself. The Snakefile's hooks lock the folder instead of
# Snakemake, whose lock would outlive the run.
rerun-incomplete: true
nolock: true
