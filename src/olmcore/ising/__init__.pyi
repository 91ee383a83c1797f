from ._exact import MachineMeasures as MachineMeasures
from ._exact import exact_spectrum as exact_spectrum
from ._exact import measure_machine as measure_machine
from ._families import family_couplings as family_couplings
from ._families import family_spectrum as family_spectrum
from ._fit import LikelihoodFit as LikelihoodFit
from ._fit import fit_likelihood as fit_likelihood
from ._model import IsingModel as IsingModel
