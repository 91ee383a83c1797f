"""The digits that the deep network learns."""

import numpy as np
from numpy.typing import NDArray

from olmcore._engine.job import Job
from olmcore._pipeline.data.images import read_images
from olmcore.data._datasets.mnist import as_grey

_MID_GREY = 127


def read_digits(job: Job) -> NDArray[np.uint8]:
    """Return 784 bits for each image: its pixels above mid-grey."""
    images = read_images(job, as_grey)
    return (images.reshape(len(images), -1) > _MID_GREY).view(np.uint8)
