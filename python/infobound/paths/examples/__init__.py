"""The worked examples of Birrell, Katsoulakis and Rey-Bellet, "Quantification of model uncertainty
on path-space via goal-oriented relative entropy"."""

from .control import gaussian_quadratic, lq_control
from .hitting import event_probability, expected_hitting_time, hitting_time_cdf
from .nonreversible import nonreversible_invariant_mean
from .puts import bounded_rate_put, bounded_rate_put_optimised, vasicek_put
from .queues import queue_hypoexponential, queue_phase_type

__all__ = [
    "bounded_rate_put",
    "bounded_rate_put_optimised",
    "event_probability",
    "expected_hitting_time",
    "gaussian_quadratic",
    "hitting_time_cdf",
    "lq_control",
    "nonreversible_invariant_mean",
    "queue_hypoexponential",
    "queue_phase_type",
    "vasicek_put",
]
