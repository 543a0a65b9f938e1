"""After the bound: sample more cheaply, find what matters, and learn where to measure next.

Each method takes a model and its inputs: a flow problem and a field, or a vectorised function of an
(n, inputs) array and SciPy distributions by name.
"""

from ..bounds.estimator import Estimate, Estimator
from .calibration import Calibration, calibrate
from .chains import ConvergenceError, Posterior
from .design import next_measurements
from .expansion import KarhunenLoeve
from .given_data import Correlations, DeltaIndices, correlations, delta
from .importance import Weighted, importance
from .inputs import Correlated
from .levels import Level
from .multilevel import Multilevel, multilevel
from .parameters import FieldPosterior, posterior
from .quasi import Replicated, quasi_random
from .ranking import Ranking
from .reduced import reduced_flow, truncation
from .regression import ActiveSubspace, active_subspace, gaussian_process, polynomial_chaos
from .surrogate import Surrogate
from .uncertain import UncertainField
from .variance import ShapleyEffects, SobolIndices, shapley, sobol

__all__ = [
    "ActiveSubspace",
    "Calibration",
    "ConvergenceError",
    "Correlated",
    "Correlations",
    "DeltaIndices",
    "Estimate",
    "Estimator",
    "FieldPosterior",
    "KarhunenLoeve",
    "Level",
    "Multilevel",
    "Posterior",
    "Ranking",
    "Replicated",
    "ShapleyEffects",
    "SobolIndices",
    "Surrogate",
    "UncertainField",
    "Weighted",
    "active_subspace",
    "calibrate",
    "correlations",
    "delta",
    "gaussian_process",
    "importance",
    "multilevel",
    "next_measurements",
    "polynomial_chaos",
    "posterior",
    "quasi_random",
    "reduced_flow",
    "shapley",
    "sobol",
    "truncation",
]
