from ._parameters import RBMParameters as RBMParameters
from ._spectrum import MAX_EXACT_UNITS as MAX_EXACT_UNITS
from ._spectrum import BinnedSpectrum as BinnedSpectrum
from ._spectrum import RBMSpectrum as RBMSpectrum
from ._spectrum import exact_spectrum as exact_spectrum
from ._spectrum import log_partition as log_partition
