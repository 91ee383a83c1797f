"""Points and transitions of the learning curves that were computed independently of olmcore."""

import math
from collections.abc import Iterator

import pandas as pd

from olmcore._pipeline.claim import Claim, numeric

# By claim: the number as the paper prints it, the reference value, and that value's tolerance.
NUMBERS = {
    "two_classes.capacity": ("11.0", 11.0078, 1e-3),
    "two_classes.teacher_information": ("0.631", 0.63108, 1e-4),
    "two_classes.jump": ("22.3", 22.693, 5e-3),
    "two_classes.onset": ("3.0", 3.018, 2e-3),
    "two_classes.teacher_capacity": ("11.1", 11.023, 2e-3),
    "three_classes.capacity": ("6.96", 6.9486, 1e-3),
    "three_classes.gap_closes": ("8", 7.652, 3e-3),
    "three_classes.jump": ("17.2", 18.07, 0.01),
    "three_classes.threshold_after_jump": ("0.55", 0.545, 1e-3),
    "three_classes.teacher_information": ("1", 0.99775, 1e-4),
    "three_classes.agreeing_onset": ("9.4", 9.667, 3e-3),
    "three_classes.agreeing_jump": ("10.9", 11.075, 3e-3),
    "three_classes.corners_open": ("9.2", 8.49, 0.02),
    "three_classes.agreeing_overtakes": ("43", 39.2, 0.1),
    "beyond_paper.swapped_capacity": (None, 10.235, 2e-3),
    "beyond_paper.swapped_ends": (None, 34.5, 0.1),
    "beyond_paper.shifted_ends": (None, 13.35, 0.01),
}

# Each column's symbol and tolerance. Information is in bits here.
_QUANTITIES = {
    "information": ("I in bits", 1e-4),
    "student_overlap": ("q", 1e-4),
    "entropy": ("s in nats", 1e-4),
    "overlap": ("R", 1e-3),
    "threshold_1": ("The threshold", 1e-3),
    "threshold_2": ("The upper threshold", 1e-3),
    "t_00": ("t_00", 1e-3),
    "t_02": ("t_02", 1e-3),
    "t_11": ("t_11", 1e-3),
}

# A curve, some of its columns, and their values by alpha.
_POINTS: list[tuple[str, str, dict[float, tuple[float, ...]]]] = [
    ("two_random", "student_overlap entropy", {4: (0.32241, -2.78466), 8: (0.84571, -6.35893)}),
    (
        "two_random",
        "information",
        {12: (0.96194,), 15: (0.85859,), 20: (0.73349,), 30: (0.58129,), 50: (0.42918,)},
    ),
    (
        "two_kappa_05",
        "student_overlap overlap threshold_1 entropy",
        {
            4: (0.44173, 0.3297, -0.0005, -2.77656),
            6: (0.76930, 0.5667, -0.0004, -4.23016),
            8: (0.90376, 0.6183, 0.0022, -6.08622),
            10: (0.97488, 0.5716, 0.0068, -9.67971),
        },
    ),
    (
        "two_kappa_05",
        "information overlap threshold_1 t_00",
        {
            12: (0.97765, 0.8189, 0.2529, 0.5878),
            15: (0.94429, 0.9367, 0.3682, 0.6381),
            30: (0.90627, 0.9906, 0.4608, 0.6783),
        },
    ),
    (
        "two_kappa_1",
        "information overlap threshold_1 t_00",
        {
            23: (0.68158, 0.9598, 0.9088, 0.8193),
            30: (0.66160, 0.9798, 0.9410, 0.8283),
            50: (0.64351, 0.9937, 0.9725, 0.8361),
        },
    ),
    (
        "three_random",
        "information threshold_2 t_00 t_02 t_11",
        {
            7.25: (1.58320, 0.0436, 0.3449, 0, 0.3102),
            10: (1.47293, 0, 0.3995, 0.0026, 0.1960),
            15: (1.25787, 0, 0.3907, 0.0209, 0.1769),
            20: (1.14115, 0.5513, 0.2301, 0.0582, 0.4234),
            50: (0.98220, 0.5183, 0.1446, 0.1446, 0.4216),
        },
    ),
    (
        "three_diagonal",
        "information overlap threshold_2 t_11",
        {
            10: (1.44600, 0.1938, 0, 0.1411),
            12: (1.12797, 0.9280, 1.0830, 0.7232),
            20: (1.04527, 0.9826, 1.1569, 0.7561),
            50: (1.00759, 0.9977, 1.1959, 0.7702),
        },
    ),
    ("three_random_best", "information", {20: (1.2645,), 30: (1.0871,)}),
    ("three_diagonal_best", "information overlap threshold_2", {12: (1.2184, 0.265, 0.517)}),
]


def reference_points() -> Iterator[tuple[str, float, str, float, float]]:
    """Yield the curve, alpha, column, value and tolerance of each reference."""
    for curve, columns, points in _POINTS:
        for alpha, values in points.items():
            for column, value in zip(columns.split(), values, strict=True):
                yield curve, alpha, column, value, _QUANTITIES[column][1]


def reference_claims(table: pd.DataFrame) -> Iterator[Claim]:
    """Compare the table of curves with each reference."""
    table = table.assign(information=table["information"] / math.log(2))
    for curve, alpha, column, value, tolerance in reference_points():
        found = table[(table["curve"] == curve) & (table["alpha"] == alpha)][column]
        yield numeric(
            "imax.references." + f"{curve}_{column}_at_{alpha:g}".replace(".", "_"),
            f"{_QUANTITIES[column][0]} on the curve {curve} at alpha = {alpha:g}",
            float(found.iloc[0]) if len(found) else math.nan,
            reference=value,
            tolerance=tolerance,
        )
