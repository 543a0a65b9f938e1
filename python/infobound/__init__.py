"""How wrong can a prediction be, if its probabilistic model is wrong?

Sample a nominal model once, and bound a goal over every model within a relative-entropy budget.
"""

# Names load on first use, so that a command or a worker pays only for the parts it needs.
from ._core import INSTRUCTION_SET
from ._version import __version__ as __version__
lazy from . import analysis as analysis
lazy from . import files as files
lazy from . import paths as paths
lazy from . import plot
lazy from .bounds.band import Band
lazy from .bounds.bound import bound
lazy from .bounds.cumulant import Cumulant
lazy from .bounds.hybrid import Nested
lazy from .bounds.moments import Moments
lazy from .bounds.result import Bound, Bounds, LeastBudget
lazy from .bounds.tally import Tally
lazy from .case import Case as Case
lazy from .case import read_case as read_case
lazy from .fields.base import GaussianField
lazy from .fields.block_means import BlockMeans
lazy from .fields.conditioned import ConditionedField
lazy from .fields.covariance import Covariance, Exponential, Matern, Spherical, SquaredExponential
lazy from .fields.divergence import chi_squared, relative_entropy, renyi_divergence
lazy from .fields.field import Field
lazy from .fields.fisher import Screening, screening
lazy from .fields.landscape import Landscape, landscape
lazy from .fields.markov import MarkovField
lazy from .fields.sampler import FieldSampler
lazy from .fields.score import Derivatives, derivatives
lazy from .fields.trend import Trend
lazy from .fitting.comparison import Comparison
lazy from .fitting.diagnostics import CrossValidation, Normality
lazy from .fitting.fit import fit
lazy from .fitting.refits import Refits
lazy from .fitting.result import Fit
lazy from .fitting.variogram import Variogram, variogram
lazy from .flow.conditions import Leaky, Well
lazy from .flow.darcy import Darcy
lazy from .flow.goals import (
    Conductivities,
    Drawdown,
    EffectiveConductivity,
    Head,
    Heads,
    MaxHead,
    MeanHead,
    Outflow,
    TravelTime,
)
lazy from .flow.solution import Solution
lazy from .goals import Function, Goal
lazy from .grid import Grid
lazy from .mesh import Mesh
lazy from .report import write_outputs as write_outputs
lazy from .report import write_report as write_report
lazy from .sampling.finite_step import Sensitivity, sensitivity
lazy from .sampling.outside import Output, Simulator
lazy from .sampling.program import SampleError
lazy from .sampling.run import Run
lazy from .sampling.shards import load_run, merge
lazy from .sampling.simulate import simulate
lazy from .study.assess import assess
lazy from .study.finding import Finding
lazy from .study.result import Study
lazy from .study.storage import load_study, save_study
lazy from .study.verdict import Limit, Verdict

__all__ = [
    "INSTRUCTION_SET",
    "Band",
    "BlockMeans",
    "Bound",
    "Bounds",
    "Comparison",
    "ConditionedField",
    "Conductivities",
    "Covariance",
    "CrossValidation",
    "Cumulant",
    "Darcy",
    "Derivatives",
    "Drawdown",
    "EffectiveConductivity",
    "Exponential",
    "Field",
    "FieldSampler",
    "Finding",
    "Fit",
    "Function",
    "GaussianField",
    "Goal",
    "Grid",
    "Head",
    "Heads",
    "Landscape",
    "Leaky",
    "LeastBudget",
    "Limit",
    "MarkovField",
    "Matern",
    "MaxHead",
    "MeanHead",
    "Mesh",
    "Moments",
    "Nested",
    "Normality",
    "Outflow",
    "Output",
    "Refits",
    "Run",
    "SampleError",
    "Screening",
    "Sensitivity",
    "Simulator",
    "Solution",
    "Spherical",
    "SquaredExponential",
    "Study",
    "Tally",
    "TravelTime",
    "Trend",
    "Variogram",
    "Verdict",
    "Well",
    "assess",
    "bound",
    "chi_squared",
    "derivatives",
    "fit",
    "landscape",
    "load_run",
    "load_study",
    "merge",
    "plot",
    "relative_entropy",
    "renyi_divergence",
    "save_study",
    "screening",
    "sensitivity",
    "simulate",
    "variogram",
]
# These cannot load without an extra, so `import *` and `help` must pass them by.
_OPTIONAL = {"Case", "read_case", "write_outputs", "write_report"}


def __dir__() -> list[str]:
    return sorted(globals().keys() - _OPTIONAL)
