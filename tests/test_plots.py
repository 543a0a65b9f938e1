import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import stats

import infobound as ib

FIELD, GRID = ib.Field(ib.Exponential(1.0, 3.0), mean=1.0, nugget=0.1), ib.Grid(10)


@pytest.fixture
def ax():
    figure, axes = plt.subplots()
    yield axes
    figure.canvas.draw()
    plt.close("all")


def test_the_budget_plot_draws_the_bound_and_names_an_infinite_side(ax):
    b = ib.bound(
        np.random.default_rng(0).lognormal(0, 1, 5000), [0.3, 0.1, np.inf], support=(0, None)
    )
    assert ib.plot.budget(b, ax) is ax
    assert any(np.array_equal(line.get_ydata(), b.lower[[1, 0]]) for line in ax.lines)
    assert any("no upper limit" in text.get_text() for text in ax.get_legend().texts)
    with pytest.raises(ValueError, match="row of budgets"):
        ib.plot.budget(b[0], ax)


def test_the_band_plot_has_a_region_for_each_budget(ax):
    assert ib.plot.band(ib.bound(stats.norm(), [0.01, 0.1]), ax) is ax
    assert [each.get_label() for each in ax.collections] == ["kl = 0.1", "kl = 0.01"]


def test_the_screening_plot_makes_its_own_axes(ax):
    result = ib.screening(FIELD, GRID)
    assert [bar.get_height() for bar in ib.plot.screening(result).patches] == list(
        result.index.values()
    )


@pytest.mark.parametrize("axes", [{"length": [1, 3, 5]}, {"length": [5, 1, 3], "mean": [0, 1]}])
def test_landscapes_are_labelled(axes, ax):
    assert ib.plot.landscape(ib.landscape(FIELD, GRID, axes), ax) is ax
    assert (ax.get_xlabel(), ax.get_ylabel()) == (*axes, "relative entropy")[:2]
