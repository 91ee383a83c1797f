from . import data as data
from . import gaussian as gaussian
from . import imax as imax
from . import ising as ising
from . import measures as measures
from . import models as models
from . import plots as plots
from . import rbm as rbm
from ._analyses._catalogue import analyse as analyse
from ._analyses._report import Report as Report
from ._errors import InputError as InputError
from ._errors import OlmcoreWarning as OlmcoreWarning
from ._montecarlo.rows import arrange_rows as arrange_rows
from ._montecarlo.units import Rows as Rows

__version__: str
from .imax._learner.estimator import IMAX as IMAX
from .rbm._estimator import RBM as RBM
