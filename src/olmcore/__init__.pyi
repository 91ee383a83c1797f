from . import data as data
from . import gaussian as gaussian
from . import imax as imax
from . import ising as ising
from . import measures as measures
from . import plots as plots
from . import rbm as rbm
from ._errors import InputError as InputError
from ._errors import OlmcoreWarning as OlmcoreWarning

__version__: str
from .imax._learner.estimator import IMAX as IMAX
from .rbm._estimator import RBM as RBM
