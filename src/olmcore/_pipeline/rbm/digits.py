"""Step: generate images from a final machine that is not sampled for anything else."""

from olmcore._engine.job import Job
from olmcore._native.seeds import stream
from olmcore._pipeline.rbm.columns import COLUMNS, pixel_text, run_keys
from olmcore.rbm._io.files import load_model
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling.sample import sample, sample_visible
from olmcore.rbm._sampling.states import RBMSample

# Far more states than images, since a handful cannot show whether the chains have converged.
_STATES = 2000


def run(job: Job) -> None:
    model = load_model(job.input("model"))
    write_digits(job, model, sample(model, _STATES, seed=job.seed, threads=job.threads))


def write_digits(job: Job, model: RBMParameters, drawn: RBMSample) -> None:
    """Write an image from p(x|s) for each of a few of the states `drawn`."""
    # Neighbouring states may come from one chain, so they are picked at random.
    picked = stream(job.seed, "digits").permutation(len(drawn.raw_states))[: job.params["digits"]]
    images = (
        list(sample_visible(model, drawn.raw_states[picked], seed=job.seed)) if len(picked) else []
    )
    keys = run_keys(job) | {"dataset": job.params["dataset"], "converged": drawn.converged}
    rows = [keys | {"index": i, "pixels": pixel_text(image)} for i, image in enumerate(images)]
    job.write_table("digits", rows, COLUMNS["digits"])
