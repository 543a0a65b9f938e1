"""Pictures of results.

Each function draws on the Matplotlib axes given, or on new ones, and returns them.
"""

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.colors import LogNorm

from ._checks import Floats
from ._extras import needs
from .bounds.band import Band
from .bounds.result import Bound
from .fields.fisher import Screening
from .fields.landscape import Landscape

__all__ = ["band", "budget", "landscape", "screening"]


def budget(bound: Bound, ax: Axes | None = None) -> Axes:
    """The bound against its budget, for a bound that was given an array of budgets."""
    if np.ndim(bound.budget) != 1 or np.ndim(bound.nominal) or len(bound.budget) < 2:
        raise ValueError("this plot needs a row of budgets, as in kl=np.linspace(0, 1, 50)")
    ax = _axes(ax)
    chosen = bound[[i for i in np.argsort(bound.budget) if np.isfinite(bound.budget[i])]]
    x = chosen.budget
    ax.axhline(bound.nominal, color="0.3", linestyle=":", label="nominal")
    label = "bound"
    if bound.count is not None:
        label = (
            f"{'approximate' if bound.approximate else 'guaranteed'} at {100 * bound.confidence:g}%"
        )
        lines = ax.plot(x, np.transpose(chosen.estimate), color="C0", linestyle="--", linewidth=1)
        lines[0].set_label("estimate")
    ax.plot(x, np.transpose([chosen.lower, chosen.upper]), color="C0")
    bottom, top = ax.get_ylim()
    for name, side in (("lower", chosen.lower), ("upper", chosen.upper)):
        label += f"; no {name} limit" * bool(np.isinf(side).any())
    ax.fill_between(
        x,
        np.maximum(chosen.lower, bottom),
        np.minimum(chosen.upper, top),
        color="C0",
        alpha=0.2,
        linewidth=0,
        label=label,
    )
    ax.set(xlabel=f"budget ({bound.divergence})", ylabel=bound.subject, ylim=(bottom, top))
    if _wide(x):
        ax.set_xscale("log")
    ax.legend()
    return ax


def band(result: Bound | Band, ax: Axes | None = None) -> Axes:
    """The band on the distribution function, nested if there are several budgets."""
    found = result if isinstance(result, Band) else result.cdf()
    if found.thresholds.ndim != 1 or len(found.thresholds) < 2:
        raise ValueError("this plot needs a row of at least two different thresholds")
    ax, order = _axes(ax), np.argsort(found.thresholds)
    x = found.thresholds[order]
    lowers, uppers = (
        np.reshape(each, (-1, len(x)))[:, order] for each in (found.lower, found.upper)
    )
    for k in np.argsort(-(uppers - lowers).sum(axis=1)):
        # Between thresholds, only the lower limit on the left and the upper on the right are known.
        ax.fill_between(
            x,
            lowers[k],
            np.append(uppers[k][1:], uppers[k][-1]),
            step="post",
            color=f"C{k}",
            alpha=0.35,
            linewidth=0,
            label=found.budgets[k],
        )
    ax.plot(
        x,
        found.nominal[order],
        color="0.2",
        drawstyle="steps-post" if len(x) < 50 else "default",
        label="nominal",
    )
    ax.set(xlabel="threshold", ylabel="P(goal \N{LESS-THAN OR EQUAL TO} threshold)", ylim=(0, 1))
    ax.legend(loc="lower right")
    return ax


def screening(result: Screening, ax: Axes | None = None) -> Axes:
    """A bar for each parameter's screening index."""
    ax = _axes(ax)
    ax.bar_label(ax.bar(result.parameters, list(result.index.values())), fmt="%.3g")
    ax.set_ylabel("screening index")
    ax.margins(y=0.1)
    return ax


def landscape(result: Landscape, ax: Axes | None = None) -> Axes:
    """Relative entropy along one parameter, or its contours over two."""
    if len(result.axes) > 2 or min(result.kl.shape) < 2:
        raise ValueError("this plot needs one or two parameters, each with several values")
    ax, names = _axes(ax), list(result.axes)
    axes = [np.sort(axis) for axis in result.axes.values()]
    kl = np.ma.masked_invalid(result.kl[np.ix_(*map(np.argsort, result.axes.values()))])
    nominal = [result.nominal.parameters[name] for name in names]
    if len(names) == 1:
        ax.plot(axes[0], kl)
        ax.plot(nominal[0], 0, "*", color="C3", markersize=12, label="nominal")
        ax.set(xlabel=names[0], ylabel="relative entropy")
    else:
        if not np.any(kl.filled(0) > 0):
            raise ValueError("no relative entropy here is finite and positive; add a nugget")
        top = np.ceil(np.log10(kl.max()))
        levels = 10 ** np.arange(top - 4, top + 0.1, 0.5)
        filled = ax.contourf(
            *axes, np.maximum(kl.T, levels[0] / 2), levels, norm=LogNorm(), extend="min"
        )
        ax.figure.colorbar(filled, ax=ax, label="relative entropy", ticks=levels[::2], format="%g")
        ax.plot(*nominal, "*", color="C3", markersize=12, clip_on=False, label="nominal")
        ax.set(xlabel=names[0], ylabel=names[1])
    ax.legend()
    return ax


def _wide(values: Floats) -> bool:
    """Whether rising values are spread evenly over decades rather than along a line."""
    return bool(values[0] > 0 and np.median(values) < 0.15 * values[-1])


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    with needs("plot"):
        import matplotlib.pyplot as plt
    return plt.subplots(layout="constrained")[1]
