"""Starting points for the search above capacity, and the family to which the paper keeps."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from olmcore._native.seeds import stream
from olmcore._numerics import entropy
from olmcore.imax._theory.marginal import State, measure
from olmcore.imax._theory.scenario import Floats, Pairing, Scenario, class_shares

Cells = NDArray[np.bool_]

_RANDOM_STARTS = 16
_LAYOUTS = 4


def allowed_cells(scenario: Scenario, paper: bool) -> Cells:
    """Return the cells that may be open. The paper opens the two diagonals (Eq. 19)."""
    diagonal = np.eye(scenario.n_classes, dtype=bool)
    if scenario.diagonal:
        return diagonal
    return diagonal | diagonal[::-1] if paper else np.ones_like(diagonal)


def paper_is_mirrored(scenario: Scenario, blind: bool) -> bool:
    """Tell whether the paper's family is symmetric under y -> -y, with R = 0 or with any R.

    With an even number of classes symmetry pins a threshold at zero, where students can neither
    follow a teacher nor always agree. The paper's two-class students leave it there only at R = 0.
    """
    if scenario.n_classes % 2:
        return blind or scenario.symmetric
    return blind and not scenario.diagonal


def paper_starts(scenario: Scenario, alpha: float) -> Iterator[State]:
    """Yield starts with equal labels paired, as symmetric as the paper's solutions."""
    allowed = allowed_cells(scenario, paper=True)
    for blind in [True, False] if scenario.teacher.size else [True]:
        mirrored = paper_is_mirrored(scenario, blind)
        # R is held at zero only where leaving it would change the symmetry.
        held = blind and not (
            scenario.teacher.size and mirrored == paper_is_mirrored(scenario, False)
        )
        for sigma, thresholds in _placements(scenario, alpha, blind):
            if mirrored:
                thresholds = (thresholds - thresholds[::-1]) / 2
            for pattern in _patterns(scenario, scenario.identity, thresholds, sigma, allowed):
                if mirrored:
                    pattern = np.maximum(pattern, pattern[::-1, ::-1])
                yield State(2 * math.log(sigma), thresholds, pattern, mirrored, held)


def free_starts(scenario: Scenario, alpha: float) -> Iterator[State]:
    """Yield starts without symmetry: each pairing of labels, and then random ones."""
    allowed = allowed_cells(scenario, paper=False)
    blind = not scenario.teacher.size
    # A symmetric start would stay symmetric, also on a saddle.
    tilt = 0.15
    for sigma, thresholds in _placements(scenario, alpha, True):
        for pattern in _patterns(scenario, scenario.identity, thresholds, sigma, allowed):
            yield State(0.0, thresholds + tilt, pattern, blind=blind)
    for pairing in list(scenario.pairings())[1:]:
        for pattern in _patterns(scenario, pairing, scenario.quantiles, 1.0, allowed):
            yield State(0.0, scenario.quantiles + tilt / 3, pattern, blind=blind)
    placements = [] if blind else list(_placements(scenario, alpha, False))
    for sigma, thresholds in placements:
        for pattern in _patterns(scenario, scenario.identity, thresholds, sigma, allowed):
            yield State(2 * math.log(sigma), thresholds + tilt * sigma, pattern)

    # A fixed stream, so that the answer is a function of the question alone.
    rng = stream(0, "imax theory")
    n = scenario.n_classes
    for _ in range(_RANDOM_STARTS * (n - 2) if alpha <= 1000 else 0):
        sigma, thresholds = 1.0, scenario.quantiles
        if placements and rng.random() < 0.5:
            sigma, thresholds = placements[rng.integers(len(placements))]
        noise = rng.normal(size=(n, n))
        pattern = np.where(allowed, (noise + noise.T) / 3, -np.inf)
        thresholds = np.sort(thresholds + 0.4 * sigma * rng.normal(size=n - 1))
        yield State(2 * math.log(sigma), thresholds, pattern, blind=blind)


def scaled_to(scenario: Scenario, start: State, alpha: float) -> State:
    """Shrink the start's bonuses until it is about feasible, if that helps."""
    best = measure(scenario, start, fine=False)
    while best.capacity < alpha:
        trial = measure(scenario, replace(best, bonus=best.bonus / 2), fine=False)
        if trial.capacity < 1.1 * best.capacity:
            break
        best = trial
    return best


def capacity_starts(scenario: Scenario, pairing: Pairing, paper: bool) -> Iterator[State]:
    """Yield starts for the table that pairs the labels so, each with probability 1/K."""
    bonus = np.where(np.eye(scenario.n_classes, dtype=bool)[list(pairing)], 0.0, -np.inf)
    mirrored = paper and scenario.symmetric
    thresholds = scenario.quantiles + (0 if paper else 0.03)
    yield State(0.0, thresholds, bonus, mirrored, blind=not scenario.teacher.size)
    if scenario.teacher.size:
        yield State(math.log(0.5), thresholds, bonus, mirrored)
        if pairing == scenario.identity:
            sigma = min(0.4, 3 * scenario.quantile_offset)
            yield State(2 * math.log(sigma), scenario.quantiles, bonus, mirrored)


def _placements(scenario: Scenario, alpha: float, blind: bool) -> Iterator[tuple[float, Floats]]:
    """Yield sqrt(1 - R^2) and thresholds: even or merged classes, or else near the teacher's."""
    even = scenario.quantiles
    merged = np.repeat(even.reshape(-1)[: len(even) // 2 * 2].reshape(-1, 2).mean(axis=1), 2)
    layouts = [even]
    if len(even) > 1:
        layouts += [np.append(merged, even[len(merged) :]), np.zeros_like(even)]
    if scenario.diagonal:
        # Students that cannot overfit agree by putting nearly all examples into one class.
        rare = math.sqrt(2 * math.log(max(alpha / 10, 1.1)))
        layouts += [even / 4 + rare, even * (1 + rare / even.max(initial=0.1))]
        layouts += [np.full_like(even, rare), np.full_like(even, -rare)]
    for thresholds in layouts:
        yield (1.0 if blind else 0.9), thresholds
    if not blind:
        for thresholds in _teacher_layouts(scenario):
            yield min(0.4, 5 / alpha), thresholds


def teacher_information(scenario: Scenario) -> float:
    """Return the I of students that copy the teacher, which is feasible at every alpha."""
    if scenario.teacher.size < scenario.n_classes:
        return entropy(scenario.shares)
    return entropy(class_shares(_teacher_layouts(scenario)[0]))


def _teacher_layouts(scenario: Scenario) -> list[Floats]:
    """Return the most informative choices among the teacher's thresholds.

    Thresholds that are left over double one of the teacher's, or split one of its classes.
    """
    teacher, wanted = scenario.teacher.tolist(), scenario.n_classes - 1
    spare = wanted - len(teacher)
    if spare <= 0:
        layouts = [np.array(chosen) for chosen in itertools.combinations(teacher, wanted)]
        return sorted(layouts, key=lambda cuts: -entropy(class_shares(cuts)))[:_LAYOUTS]
    ends = [teacher[0] - 1.5, *teacher, teacher[-1] + 1.5]
    places = teacher + [(low + high) / 2 for low, high in itertools.pairwise(ends)]
    extras = itertools.combinations_with_replacement(places, spare)
    return [np.sort([*teacher, *extra]) for extra in extras][: _LAYOUTS * spare]


def _patterns(
    scenario: Scenario, pairing: Pairing, thresholds: Floats, sigma: float, allowed: Cells
) -> Iterator[Floats]:
    """Yield bonuses that favour the pairing: alone, among other cells, or with classes fused."""
    n = scenario.n_classes
    paired = np.eye(n, dtype=bool)[list(pairing)]
    ends = np.concatenate([[-np.inf], thresholds, [np.inf]])
    narrow = np.diff(ends) < 1e-6
    # A class without width gets mass only through a bonus, and its other cells would tie.
    lure = np.diag(narrow * 0.4 * sigma**1.5)
    allowed = allowed & (paired | ~(narrow[:, None] | narrow))

    rivals = [np.full((n, n), -np.inf)]
    if sigma < 0.5:
        # Classes within one class of the teacher cannot avoid each other.
        home = np.searchsorted(scenario.teacher, np.clip(ends, -9, 9)[:-1] + 1e-9)
        rivals.append(np.where(home[:, None] == home, -(sigma**1.5), -np.inf))
    else:
        rivals.append(np.full((n, n), -1.0))
        if pairing == scenario.identity:
            # Classes of equal parity act as one, which gives a non-monotonic output.
            rivals.append(np.where(np.add.outer(range(n), range(n)) % 2, -2.0, -0.1))
    patterns = [np.where(allowed, np.where(paired, lure, rival), -np.inf) for rival in rivals]
    yield from {pattern.tobytes(): pattern for pattern in patterns}.values()
