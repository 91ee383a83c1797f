"""Step: train machines of one data set at each resolution and reward, and see what they know."""

from collections.abc import Iterator
from itertools import product

from olmcore._engine.job import Job
from olmcore._errors import InputError
from olmcore._native.seeds import derive_seed, stream
from olmcore._pipeline.principle.datasets import noisy_patterns, read_digits
from olmcore._pipeline.principle.kin import Kin
from olmcore._pipeline.principle.knowledge import knowledge
from olmcore._storage.tables import write_csv


def run(job: Job) -> None:
    write_csv(job.output("rows"), list(_rows(job)))


def _rows(job: Job) -> Iterator[dict[str, object]]:
    params, name = job.params, job.wildcards["features"]
    digits = read_digits(job) if name == "digits" else None
    n_held_out, count = params["held_out"], params["held_out"] + max(params["rows"])
    if digits and count > len(digits.bits):
        raise InputError(f"principle asks for {count:,} rows, of {len(digits.bits):,} digits.")
    for number in range(params["seeds"]):
        # Each seed has its own rows and patterns, so that the errors cover those too.
        seed = derive_seed(job.seed, number)
        if digits:
            data = digits.take(stream(seed, "rows").permutation(len(digits.bits))[:count])
        else:
            data = noisy_patterns(name, count, seed)
        for n_rows in params["rows"]:
            kin = Kin(data.bits[n_held_out:][:n_rows], params["hidden"], seed)
            targets, rewards = sorted(params["resolutions"]), sorted({0, *params["rewards"]})
            if n_rows < max(params["rows"]):
                targets, rewards = [targets[len(targets) // 2]], [0, rewards[-1]]
            for target, reward in product(targets, rewards):
                keys = {"dataset": name, "n_hidden": params["hidden"], "n_rows": n_rows}
                keys |= {"seed": number, "target_resolution": target, "reward": reward}
                model = kin.train(reward, target)
                yield keys | knowledge(model, data.take(slice(n_held_out)), params["delta"])
