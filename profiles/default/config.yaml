# Snakemake reads this profile by itself, from beside the Snakefile.

# Starts the jobs of highest priority first, without calling a solver between jobs.
scheduler: greedy

# An input that was only touched reruns nothing, up to this size in bytes.
max-checksum-file-size: 2000000000

# A run that was killed resumes by itself. The Snakefile's hooks lock the folder instead of
# Snakemake, whose lock would outlive the run.
rerun-incomplete: true
nolock: true

default-resources:
  mem_mb: 500
  disk_mb: 1000
  runtime: 10
