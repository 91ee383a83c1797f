"""Step: train machines of one data set at each resolution and reward, and see what they know."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from olmcore._engine.job import Job
from olmcore._native.seeds import derive_seed, stream
from olmcore._pipeline.principle.datasets import noisy_patterns, read_digits
from olmcore._pipeline.principle.kin import Kin
from olmcore._pipeline.principle.knowledge import knowledge


def run(job: Job) -> None:
    job.write_table("rows", list(_rows(job)))


def _rows(job: Job) -> Iterator[dict[str, object]]:
    params, name = job.params, job.wildcards["features"]
    digits = read_digits(job) if name == "digits" else None
    n_rows, targets = max(params["rows"]), sorted(params["resolutions"])
    rewards, l2 = sorted({0, *params["rewards"]}), None
    if job.wildcards["amount"] == "few":
        n_rows, targets, rewards = (
            min(params["rows"]),
            [targets[len(targets) // 2]],
            [0, rewards[-1]],
        )
    count = n_rows + params["held_out"]
    for number in range(params["seeds"]):
        # Each seed has its own rows and patterns, so that the errors cover those too.
        seed = derive_seed(job.seed, number)
        if digits:
            data = digits.take(stream(seed, "rows").permutation(len(digits.bits))[:count])
        else:
            data = noisy_patterns(name, count, seed)
        kin = Kin(data.bits[:n_rows], params["hidden"], seed, l2)
        for target, reward in product(targets, rewards):
            model = kin.train(reward, target)
            keys = {"dataset": name, "n_hidden": model.n_hidden, "n_rows": n_rows, "seed": number}
            keys |= {"target_resolution": target, "reward": reward}
            yield keys | knowledge(model, data.take(np.s_[n_rows:]), params["delta"])
        # The search for the penalty is the dearest part, so the first seed's serves all.
        l2 = kin.l2
