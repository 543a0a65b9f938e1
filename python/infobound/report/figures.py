"""The report's pictures of a study. Each is an image on its own, so no name can become markup."""

import base64
import io
import math
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter
from matplotlib.tri import Triangulation
lazy from scipy.special import ndtri

from .. import plot
from .._checks import Floats
from ..fitting.comparison import Comparison
from ..fitting.diagnostics import CrossValidation
from ..fitting.variogram import variogram
from ..mesh import Mesh
from ..study.finding import Finding
from ..study.result import Study
from ..study.site import corners
from . import words
from .maps import Maps

_STYLE = {
    "font.size": 9,
    "legend.fontsize": 8,
    "axes.titlesize": 9.5,
    "axes.titley": 1.0,  # Otherwise each title is placed by measuring its whole panel.
    "savefig.format": "svg",
    "text.parse_math": False,
    "svg.hashsalt": "infobound",
    "axes.formatter.limits": (-4, 8),
    "axes.formatter.useoffset": False,
}


def picture(*panels: Callable[[Axes], object], height: float = 3.1) -> str:
    """Panels side by side, as the address of an inline image."""
    buffer = io.BytesIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure((8.0, height), layout=(engine := ConstrainedLayoutEngine()))
        for panel, ax in zip(
            panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True
        ):
            panel(ax)
            for axis in (ax.xaxis, ax.yaxis):
                if axis.get_scale() == "log":
                    _plain_numbers(axis)
        # A figure that kept its layout engine would be drawn twice.
        engine.execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(buffer, dpi=150, metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


def wells(study: Study, maps: Maps) -> str:
    context, fit = study.context, study.fits[0]
    ends = np.exp(
        [min(np.nanmin(maps.mean), fit.values.min()), max(np.nanmax(maps.mean), fit.values.max())]
    )
    norm, label = LogNorm(*ends), _with_unit(context.quantity, context.quantity_unit)

    def mean(ax: Axes) -> None:
        _field(ax, study, maps.mean, label, norm=norm, cmap="viridis")
        ax.set_title("Measurements, and the field that they imply")
        if maps.space.dimension == 1:
            ax.plot(fit.points[:, 0], np.exp(fit.values), "o", color="C1", markersize=3)
            return
        places, which = np.unique(fit.points[:, :2], axis=0, return_inverse=True)
        means = np.bincount(which.ravel(), fit.values) / np.bincount(which.ravel())
        ax.scatter(
            places[:, 0],
            places[:, 1],
            16,
            np.exp(means),
            norm=norm,
            edgecolors="black",
            linewidths=0.3,
        )
        ax.use_sticky_edges = False
        ax.autoscale()

    def doubt(ax: Axes) -> None:
        _field(ax, study, maps.deviation, "factor, at one standard deviation", cmap="magma_r")
        ax.set_title("How far the field may be from that")

    return picture(mean, doubt)


def variograms(fits: Comparison, length_unit: str) -> str:
    points, values = fits[0].points, fits[0].values
    directions: dict[str, Any] = {"all directions": None}
    if points.shape[1] > 1 and (spans := np.ptp(points, axis=0)).all():
        directions = {
            f"along {axis}": np.eye(len(spans))[k] for k, axis in enumerate("xyz"[: len(spans)])
        }
    found = {}
    for title, direction in directions.items():
        with suppress(ValueError):
            found[title] = variogram(
                points, values, direction=direction, tolerance=45 if points.shape[1] < 3 else 15
            )
    found = found or {"all directions": variogram(points, values)}
    top = 1.3 * max(np.quantile(each.semivariance, 0.9) for each in found.values())

    def panel(ax: Axes, title: str) -> None:
        empirical = found[title]
        sizes = 8 + 50 * np.sqrt(empirical.pairs / empirical.pairs.max())
        ax.scatter(
            empirical.distance,
            empirical.semivariance,
            sizes,
            "0.25",
            label="measurements",
            zorder=3,
        )
        for k, fit in enumerate(fits[:3]):
            ax.plot(
                empirical.distance,
                empirical.of(fit.field),
                "--" if k else "-",
                label=f"model {k + 1}",
            )
        ax.set(title=title, xlabel=_with_unit("distance", length_unit), xlim=(0, None))
        ax.xaxis.set_major_locator(MaxNLocator(5))
        ax.set_ylim(0, max(top, ax.get_ylim()[1]))
        if title == next(iter(found)):
            ax.set_ylabel("semivariance of ln")
            ax.legend(loc="lower right")

    return picture(*(partial(panel, title=title) for title in found), height=2.7)


def diagnostics(checked: CrossValidation) -> str:
    def predictions(ax: Axes) -> None:
        ax.plot(checked.predicted, checked.values, ".", markersize=4, alpha=0.7, rasterized=True)
        ax.axline((checked.values.mean(),) * 2, slope=1, color="0.3", linewidth=1)
        ax.set(xlabel="ln, predicted without its cluster", ylabel="ln, measured")

    def scores(ax: Axes) -> None:
        count = len(checked.values)
        ax.plot(
            ndtri((np.arange(count) + 0.5) / count),
            np.sort(checked.scores),
            ".",
            markersize=4,
            rasterized=True,
        )
        ax.axline((0, 0), slope=1, color="0.3", linewidth=1)
        ax.set(xlabel="expected of a Gaussian field", ylabel="error, in predicted deviations")

    return picture(predictions, scores, height=2.7)


def goal(study: Study, name: str) -> str:
    finding, limit, unit = study[name], study.limits.get(name), study.context.units.get(name, "")
    number = words.limited(finding, limit)
    label = _with_unit(words.subject(number), unit)

    cdf = finding.cdf() if finding._leads_with_quantiles else None

    def against_budget(ax: Axes) -> None:
        sizes = [each for each in number.budgets if 0 < each < math.inf] or [1.0]
        ends = np.array([number.budgets, (number.lower, number.upper)])
        shown = np.isfinite(ends).all(axis=0) & (ends[0] > 0)
        ax.plot(*ends[:, shown], "o", color="C1", label="the study's interval", zorder=3)
        budgets = np.geomspace(min(sizes) / 100, 4 * max(sizes), 40)
        if limit:
            ax.plot(budgets[[0, -1]], [limit.value] * 2, color="C3", label="limit")
        plot.budget(number.within(budgets), ax)
        ax.set(title="Bound against budget", xlabel="budget (relative entropy)", ylabel=label)
        ax.legend(loc="best", framealpha=0.6)

    def band(ax: Axes) -> None:
        assert cdf is not None
        plot.band(cdf, ax)
        if limit:
            ax.axvline(limit.value, color="C3", label="limit")
        high = ax.get_xlim()[1]
        if (least := ax.dataLim.x0) > 0 and high > 30 * least:
            ax.set_xscale("log")
        ax.set(title="Distribution band", xlabel=unit or "value", ylabel="chance of being below")
        ax.legend(loc="lower right", framealpha=0.6)

    return picture(
        against_budget,
        band
        if cdf is not None and len(cdf.thresholds) > 1
        else partial(_spread, finding=finding, label=label),
    )


def worst(study: Study, maps: Maps, name: str) -> str:
    context, field = study.context, maps.worst[name]
    reach = math.exp(max(float(np.nanmax(np.abs(field - maps.mean))), 0.01))

    def whole(ax: Axes) -> None:
        _field(
            ax,
            study,
            field,
            _with_unit(context.quantity, context.quantity_unit),
            norm=LogNorm(),
            cmap="viridis",
        )
        ax.set_title("Worst-case field")

    def change(ax: Axes) -> None:
        _field(ax, study, field - maps.mean, "ratio", norm=LogNorm(1 / reach, reach), cmap="RdBu_r")
        ax.set_title("Worst case, over the nominal field")

    return picture(whole, change)


def next_wells(study: Study, maps: Maps, name: str) -> str:
    ranking, points = maps.next_wells[name], study.fits[0].points

    def panel(ax: Axes, values: Floats, label: str, title: str, marked: bool) -> None:
        _field(ax, study, values, label, logs=False, cmap="YlGnBu", vmin=0)
        ax.set_title(title)
        if maps.space.dimension == 1:
            places = np.column_stack([ranking.best, 100 * ranking.reduction[ranking.chosen]])
        else:
            places = ranking.best[:, :2]
            ax.plot(*points[:, :2].T, ".", color="0.15", markersize=3, scalex=False, scaley=False)
        for k, place in enumerate(places.tolist() if marked else [], 1):
            box = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "linewidth": 0.8}
            ax.annotate(str(k), place, ha="center", va="center", fontsize=8, bbox=box)

    share, information = 100 * ranking.map().clip(0), ranking.map("information")
    return picture(
        lambda ax: panel(
            ax, share, "% of the goal's variance", "What one more well would remove", True
        ),
        lambda ax: panel(ax, information, "nats", "What it would tell of the whole field", False),
    )


def _spread(ax: Axes, finding: Finding, label: str) -> None:
    groups = finding.alternatives
    low = min(finding.nominal, *map(np.min, groups.values()))
    high = max(finding.nominal, *map(np.max, groups.values()))
    edges = np.linspace(low, max(high, low + 1e-9 * (1 + abs(low))), 25)
    ax.hist(
        list(groups.values()),
        edges.tolist(),
        stacked=True,
        label=[" " + name[:40] for name in groups],
    )
    if math.isfinite(finding.upper - finding.lower):
        ax.axvspan(
            finding.lower, finding.upper, color="0.85", zorder=0, label="the study's interval"
        )
    ax.axvline(finding.nominal, color="0.2", linestyle=":", label="nominal")
    ax.set(title="What each alternative model gives", xlabel=label, ylabel="models")
    ax.legend(framealpha=0.6)


def _field(
    ax: Axes, study: Study, values: Floats, label: str, logs: bool = True, **colours: Any
) -> None:
    """In three dimensions, the mean of `logs` over depth, or the greatest of other values."""
    plain: Any = np.exp if logs else np.positive
    flow, unit = study.flow, study.context.length_unit
    space, masked = flow.grid, np.ma.masked_invalid(values)
    ax.set_xlabel(_with_unit("x", unit))
    ax.xaxis.set_major_locator(MaxNLocator(3))
    if space.dimension == 1:
        ax.plot(space.centres[:, 0], plain(values))
        ax.set(ylabel=label, yscale="log" if logs else "linear")
        return
    shown: Any
    if isinstance(space, Mesh) and space.dimension == 2:
        shown = ax.tripcolor(
            Triangulation(space.points[:, 0], space.points[:, 1], space.elements),
            facecolors=plain(masked),
            rasterized=True,
            **colours,
        )
    elif isinstance(space, Mesh):
        shown = ax.hexbin(
            space.centres[:, 0],
            space.centres[:, 1],
            plain(values),
            gridsize=24,
            mincnt=1,
            reduce_C_function=lambda x: float(np.nanmedian(x) if logs else np.nanmax(x)),
            rasterized=True,
            **colours,
        )
    else:
        (left, bottom), (right, top) = corners(space)[:, :2]
        flat = (masked.mean if logs else masked.max)(axis=2) if space.dimension == 3 else masked
        shown = ax.imshow(
            plain(flat.T),
            origin="lower",
            extent=(left, right, bottom, top),
            interpolation="nearest",
            **colours,
        )
    sides = np.ptp(corners(space), axis=0)[:2]
    ax.set(
        ylabel=_with_unit("y", unit), aspect="equal" if sides.max() < 6 * sides.min() else "auto"
    )
    ax.yaxis.set_major_locator(MaxNLocator(4))
    for well in flow.wells.values():
        ax.plot(*well.point, "X", color="black", markeredgecolor="white", markersize=9)
    bar = ax.figure.colorbar(
        shown,
        ax=ax,
        location="bottom",
        label=label
        + (", over all depths" if logs else ", at the best depth") * (space.dimension == 3),
        aspect=30,
        pad=0.02,
    )
    if "norm" in colours:
        _plain_numbers(bar.ax.xaxis)


def _plain_numbers(axis: Any) -> None:
    low, high = sorted(axis.get_view_interval())
    if high < 8 * low:
        axis.set_major_locator(MaxNLocator(4))
    elif high < 300 * low:
        axis.set_major_locator(LogLocator(subs=(1, 3)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def _with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name
