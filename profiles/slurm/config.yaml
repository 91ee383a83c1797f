# Submits each job to SLURM, except the tiny ones. See docs/guide/cluster.md.

executor: slurm
jobs: 100

# The tiny jobs run on the login node, which other users share.
local-cores: 2

# A shared file system may be slow to show what a node wrote.
latency-wait: 60

# A job that fails is tried again with twice the memory and time. The others go on meanwhile.
retries: 2
keep-going: true

# Otherwise the command passes through a second shell, which would expand a `$` in a path.
slurm-pass-command-as-script: true
