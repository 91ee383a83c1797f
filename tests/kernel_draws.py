"""The kernels' random numbers in plain Python, in the order in which they are used."""

import numpy as np
from scipy.special import logit

LANES = {"baseline": 4, "avx2": 8, "avx512": 16, "wide": 16}


class Draws:
    def __init__(self, state, cpu_path):
        self.lanes = LANES[cpu_path]
        self.state = state[:, : self.lanes // 2].copy()

    def words(self):
        a, b, c, d = self.state
        drawn = a + d
        c, d = c ^ a, d ^ b
        self.state = np.array([a ^ d, b ^ c, c ^ (b << 17), d << 45 | d >> 19])
        return drawn

    def uniform(self):
        return ((self.words().view(np.uint32) >> 9) + 0.5) / 2**23

    def plain(self, probabilities, pad):
        """Draw rows of units that are padded to a multiple of `pad`."""
        rows, units = probabilities.shape
        vectors = -(-units // pad) * pad // self.lanes
        uniforms = np.reshape([self.uniform() for _ in range(rows * vectors)], (rows, -1))
        return 1.0 * (uniforms[:, :units] < probabilities)

    def screened_uniforms(self, rows, units):
        """Every unit's u in full, though the kernel works out only those that it must."""
        seed, vectors = self.words()[:1], -(-units // (2 * self.lanes))
        steps = np.concatenate([self.words() for _ in range(rows * vectors)]).view(np.int16) >> 2
        z = seed + np.arange(len(steps), dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        z = (z ^ z >> 30) * np.uint64(0xBF58476D1CE4E5B9)
        z = (z ^ z >> 27) * np.uint64(0x94D049BB133111EB)
        return ((steps + 2**13 + ((z >> 41) + 0.5) / 2**23) / 2**14).reshape(rows, -1)[:, :units]

    def screened(self, probabilities):
        return 1.0 * (self.screened_uniforms(*probabilities.shape) < probabilities)


def close_calls(uniforms):
    """Fields whose probabilities lie a quarter of a screen's step above and below u in turn.

    Hardly a draw is this close by chance, and any error that a screen overlooks then flips some.
    """
    gaps = np.resize([2.0**-16, -(2.0**-16)], len(uniforms))
    return logit(np.clip(uniforms + gaps, 2.0**-16, 1 - 2.0**-16))
