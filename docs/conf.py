"""The site's settings. development.md gives the command."""

import re

from sphinx.util import logging

import infobound

project = "infobound"
release = infobound.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

myst_heading_anchors = 3

# Names that need an extra are public too.
infobound.__all__ = sorted({*infobound.__all__, *infobound._OPTIONAL})
vars(infobound).update({name: getattr(infobound, name) for name in infobound.__all__})
del infobound.__dir__

# A class lists what it inherits from internal classes, but not from these.
BASES = "object, tuple, Mapping, Sequence, BaseException, Bound, Covariance, Estimator, Goal"
autodoc_default_options = {"members": True, "undoc-members": True, "inherited-members": BASES}
autodoc_typehints = "none"  # NumPy's aliases would expand to several lines each.
autodoc_preserve_defaults = True
# Members that the package's modules share among themselves.
INTERNAL = [
    "at_lags",
    "check_positive",
    "covariance_times",
    "covariance_with_cells",
    "cut",
    "cut_off",
    "depth",
    "extent",
    "gain",
    "in_lengths",
    "kriged",
    "margin",
    "measured_exactly",
    "mirrored",
    "outer_facets",
    "reach",
    "resolve",
    "sampler_from",
    "scaled",
    "with_cells",
]
# Only the library builds these, so their constructors are not shown.
RESULTS = [
    "ActiveSubspace",
    "Band",
    "Bound",
    "Bounds",
    "Calibration",
    "Case",
    "Comparison",
    "ConditionedField",
    "ConvergenceError",
    "Correlations",
    "CrossValidation",
    "Deck",
    "DeltaIndices",
    "Derivatives",
    "Estimator",
    "FieldPosterior",
    "FieldSampler",
    "Finding",
    "Fit",
    "Landscape",
    "LeastBudget",
    "Multilevel",
    "Normality",
    "PathBound",
    "Posterior",
    "Ranking",
    "Refits",
    "Replicated",
    "Run",
    "SampleError",
    "Screening",
    "Sensitivity",
    "ShapleyEffects",
    "SobolIndices",
    "Solution",
    "Study",
    "Surrogate",
    "Variogram",
    "Verdict",
    "Weighted",
    "Wells",
]
napoleon_numpy_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]
default_role = "literal"
add_module_names = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"infobound {release}"
html_copy_source = False
html_show_copyright = False


def escape(app, what, name, member, options, lines):
    """Docstrings are plain text with `code`, where * and | are mathematics and not markup."""

    def plain(found):
        return rf"{found[1]}\ " if found[1] else "\\" + found[0]

    in_example = False
    for k, line in enumerate(lines):
        in_example = bool(line) and (in_example or line.lstrip().startswith(">>>"))
        if not in_example:
            lines[k] = re.sub(r"(`[^`]+`)|[*|]", plain, line)
    if lines and what in ("property", "attribute") and ":" in lines[0]:
        lines[0] = ": " + lines[0]  # Napoleon takes whatever precedes the first colon as a type.


def name_base(app, what, name, member, options, lines):
    """Links a class to its nearest public base, whose members are listed there."""
    public = [
        each for each in getattr(member, "__mro__", ())[1:] if each.__name__ in BASES.split(", ")
    ]
    if public and public[0].__module__.startswith("infobound"):
        lines += ["", f"It has the members of :class:`~.{public[0].__name__}` too.", ""]


def skip_internal(app, what, name, member, skip, options):
    return True if what == "class" and name in INTERNAL else None


def hide_constructor(app, what, name, member, options, signature, returns):
    return ("", None) if what == "class" and member.__name__ in RESULTS else None


def check_complete(app, env):
    for module in (infobound, infobound.analysis, infobound.files, infobound.paths, infobound.plot):
        for name in (f"{module.__name__}.{each}" for each in module.__all__):
            if name not in env.domains["py"].objects:
                logging.getLogger(__name__).warning("the API reference lacks %s", name)


def setup(app):
    app.connect("autodoc-skip-member", skip_internal)
    app.connect("autodoc-process-signature", hide_constructor)
    app.connect("env-check-consistency", check_complete)
    app.connect("autodoc-process-docstring", escape, priority=400)  # before Napoleon adds markup
    app.connect("autodoc-process-docstring", name_base, priority=600)
