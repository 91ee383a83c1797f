from ._frequencies import plot_frequencies as plot_frequencies
from ._spectrum import plot_spectrum as plot_spectrum
from ._trajectory import plot_trajectory as plot_trajectory
