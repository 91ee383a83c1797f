"""What the kernels share: vector types, random numbers, threads and the choice of CPU path."""
