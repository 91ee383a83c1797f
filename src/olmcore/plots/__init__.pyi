from ._curve import plot_curve as plot_curve
from ._frequencies import plot_frequencies as plot_frequencies
from ._held_out import plot_held_out as plot_held_out
from ._multiscale import plot_msr as plot_msr
from ._multiscale import plot_msr_curves as plot_msr_curves
from ._relevance import plot_relevance as plot_relevance
from ._spectrum import plot_spectrum as plot_spectrum
from ._trajectory import plot_trajectory as plot_trajectory
