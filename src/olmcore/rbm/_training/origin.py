"""The small exact machine from which a large one grows."""

from collections.abc import Sequence
from dataclasses import replace

from olmcore.rbm._model.parameters import MAX_ORIGIN_UNITS
from olmcore.rbm._training.exact import Ascent, search_penalty
from olmcore.rbm._training.task import Fold, Stage, Task, usual_penalty

_USUAL_UNITS, _ADDED_UNITS = 12, 4
_LEAST_GAIN = 0.1  # nats
# States x indicators, in one gradient.
_MOST_TERMS = 2**31


def train_origin(task: Task, folds: Sequence[Fold]) -> Stage:
    """Train on the first fold, if there is one, and add units while clusters lack their own.

    Chains cannot weigh a cluster that is born behind a high barrier, but exact sums can.
    """
    n_hidden, given = task.settings.n_hidden, task.settings.l2
    n_units = min(_USUAL_UNITS, -(-n_hidden // 2))
    if not folds:
        whole = Ascent(task, "all", task.sample)
        l2 = usual_penalty(task.sample) if given is None else given
        return whole.first_climb(n_units, l2)
    stage = search_penalty(task, n_units, folds)
    while n_units < MAX_ORIGIN_UNITS < n_hidden and task.has_few_states(stage.now.matrix):
        n_units = min(n_units + _ADDED_UNITS, MAX_ORIGIN_UNITS)
        if task.layer.present.size << n_units > _MOST_TERMS:
            break
        apart = replace(task, store=task.store.within(f"{n_units} units"))
        larger = search_penalty(apart, n_units, folds)
        if larger.score < stage.score + _LEAST_GAIN:
            break
        stage = larger
    return stage
