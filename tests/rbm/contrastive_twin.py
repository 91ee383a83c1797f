"""What the tests of the kernels of CD and PCD share."""

from olmcore.rbm._training.contrastive import ChainState
from olmcore.rbm._training.settings import Schedule, TrainingSettings
from olmcore.rbm._training.table import TrainingTable


def plain(n_hidden, method="pcd", *args, **options):
    """Settings with PCD named, and without centring unless that is asked for."""
    return TrainingSettings(n_hidden, method, *args, **{"centred": False} | options)


def schedule_of(settings):
    """With the batch size as it is given, however few the rows."""
    return Schedule.of(settings, 10**9)


def initial(table, settings):
    table = table if isinstance(table, TrainingTable) else TrainingTable.of(table, "binary")
    start = table.independent_units(None)
    return ChainState.initial(*start, settings.n_hidden, schedule_of(settings), 0)
