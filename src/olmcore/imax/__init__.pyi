# The learner.
# The replica theory.
from ._curve import LearningCurve as LearningCurve
from ._curve import Transition as Transition
from ._curve import learning_curve as learning_curve
from ._estimator import IMAX as IMAX
from ._generator import TeacherViews as TeacherViews
from ._generator import make_views as make_views
from ._learning import IMAXEvaluation as IMAXEvaluation
from ._theory import TheoryPoint as TheoryPoint
from ._theory import solve_theory as solve_theory
