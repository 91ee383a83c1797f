# The learner.
from ._estimator import IMAX as IMAX
from ._generator import TeacherViews as TeacherViews
from ._generator import make_views as make_views
from ._learning import IMAXEvaluation as IMAXEvaluation

# The replica theory.
