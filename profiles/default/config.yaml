# Snakemake reads this profile by itself, from beside the Snakefile.

# Starts the jobs of highest priority first, without calling a solver between jobs.
scheduler: greedy

# The Snakefile forces the jobs that their provenance shows to be out of date. This leaves Snakemake
# only file times, which count for nothing in a job that is up to date.
rerun-triggers: mtime

# A run that was killed resumes by itself. The Snakefile's hooks lock the folder instead of
# Snakemake, whose lock would outlive the run.
rerun-incomplete: true
nolock: true
