from ._bound import max_relevance as max_relevance
from ._ideal import ideal_relevance as ideal_relevance
from ._null import shuffle_columns as shuffle_columns
from ._sample import SampleRelevance as SampleRelevance
from ._sample import sample_relevance as sample_relevance
from ._spectrum import Curve as Curve
from ._spectrum import CurvePoint as CurvePoint
from ._spectrum import Spectrum as Spectrum
