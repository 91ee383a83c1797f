"""What the analyses that train have in common: their settings, and resuming."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from olmcore._analyses._console import note
from olmcore._analyses._paths import check_output
from olmcore._analyses._settings import REQUIRED, Settings, option, writes
from olmcore._storage.locks import sole_writer
from olmcore.rbm._training.settings import POTTS_L2
from olmcore.rbm._training.stack import layer_checkpoint

if TYPE_CHECKING:
    pass


class Learning(Settings):
    """The settings of training, named as `RBM` and `DBN` take them. Those hold the defaults."""

    method: Literal["pcd", "cd"] | None = option(
        None,
        "Contrastive divergence, with persistent chains (the default) or without.",
        budget=True,
    )
    steps: int | None = option(None, "Gibbs steps in an update; by default 1.")
    batch_size: int | None = option(None, "Samples in an update; by default 10.")
    epochs: int | None = option(
        None,
        "Passes over the data; by default 60, and for a deep network 20, or enough for 12,000 "
        "updates.",
        budget=True,
    )
    learning_rate: float | None = option(
        None, "The rate at the start; by default it suits the batch size."
    )
    schedule: Literal["linear", "constant"] | None = option(
        None, "Lower the rate to zero over the second half of the run (the default), or hold it."
    )
    centred: bool | None = option(
        None, "Measure each unit from its mean (the centred gradient), which learns better."
    )
    chains: int | None = option(None, "Persistent chains; by default one for each row of a batch.")
    l2: float | None = option(
        None,
        "Take X/2 times the sum of the squared weights from the log-likelihood of a row; by "
        f"default 0, or {POTTS_L2} for Potts units.",
        metavar="X",
        minimum=0,
    )
    shuffle: bool | None = option(
        None, "Take the samples in a new order each epoch (the default), or in the file's."
    )

    @property
    def learning(self) -> dict[str, Any]:
        """Those of these settings that were given."""
        return self.given(*Learning.parameters())


def model_output() -> Any:
    """Declare the -o of an analysis that trains."""
    return writes(
        "The model, as .npz.", ".npz", default=REQUIRED, flags=("-o", "--output"), product=True
    )


@contextmanager
def resumable(model: Path, inputs: Sequence[Path], n_layers: int = 0) -> Iterator[Path]:
    """Yield the checkpoint beside `model`, and delete it if the block, which saves, ends well."""
    checkpoint = model.with_name(f"{model.name}.checkpoint")
    check_output(checkpoint, inputs)
    files = [checkpoint, *(layer_checkpoint(checkpoint, i + 1) for i in range(n_layers))]
    with sole_writer(model, *files):
        if found := next(filter(Path.exists, files), None):
            note(f"Found the checkpoint {found}.")
        try:
            yield checkpoint
        except KeyboardInterrupt:
            if found := next(filter(Path.exists, files), None):
                note(f"Progress is kept in {found}. Give the same command again to resume.")
            raise
        checkpoint.unlink(missing_ok=True)
