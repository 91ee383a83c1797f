"""The constants of the 16-bit sigmoid with which the kernels screen their draws."""

import math
import re
from itertools import product
from pathlib import Path

import numpy as np

HEADER = Path(__file__).parents[2] / "src/olmcore/rbm/_kernels/_screen.h"
GIVEN = {name: int(n) for name, n in re.findall(r"#define (\w+) (\d+)", HEADER.read_text("utf-8"))}
SIZE = np.arange(32768)
EXACT = GIVEN["SCREEN_STEPS"] / (1 + np.exp(SIZE / 32768 * GIVEN["CURVE_NATS"]))


def worst_error(pair):
    a, b = pair
    square = (2 * SIZE - 32768) ** 2 >> 16
    root = (square * (b - square) >> 16) + a - SIZE
    return np.abs(((root**2 >> 16) ** 2 >> 16) - EXACT).max()


def test_no_nearby_coefficients_are_better_and_their_error_is_as_stated():
    a, b = GIVEN["CURVE_A"], GIVEN["CURVE_B"]
    best = min(map(worst_error, product(range(a - 6, a + 7), range(b - 20, b + 21))))
    assert worst_error((a, b)) == best
    assert math.ceil(best) == GIVEN["CURVE_ERROR"] > EXACT[-1]
