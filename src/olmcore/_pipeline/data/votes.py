"""Step: the Supreme Court's votes to a prepared data set, which has no rows if they cannot be had.

The file may not be bundled, and may have to be downloaded. So it is no input of the rule: only this
job waits on the network, and `votes_state.py` tells the rule when to look again.
"""

import warnings

import numpy as np

from olmcore._engine.job import Job
from olmcore._errors import OlmcoreWarning
from olmcore._pipeline.data.prepared import save_prepared
from olmcore._pipeline.data.votes_state import write_state
from olmcore.data._datasets.registry import DatasetUnavailableError, is_offline, locate
from olmcore.data._tables.table import read_binary


def run(job: Job) -> None:
    remedy = None
    try:
        path = locate("ussc")
    except DatasetUnavailableError as error:
        bits, remedy = np.zeros((0, 0), np.uint8), f"{error} The next run then fills this in."
        if is_offline():
            print(remedy)
        else:
            retry = "To try the download again, add --forcerun prepare_votes."
            warnings.warn(f"{remedy} {retry}", OlmcoreWarning, stacklevel=1)
    else:
        table = read_binary(path, header=False)
        bits = table.values
        print(f"Read {path}: {table.description}")
    save_prepared(job.output("data"), bits)
    write_state(job.output("state"), remedy)
