"""Every public function and method keeps the conventions in docs/api.md."""

import inspect
from annotationlib import Format

import pytest

import infobound as ib

MODULES = ib, ib.analysis, ib.files, ib.paths, ib.paths.examples, ib.plot
LAST = ["threads", "memory", "progress", "executor", "checkpoint"]
DEFAULTS = dict.fromkeys([*LAST, "support"]) | {"confidence": 0.95, "first": 0}
OTHER_SPELLINGS = {
    "n": {"n_samples", "num_samples", "samples_each", "draws"},
    "seed": {"rng", "random_state"},
    "threads": {"workers", "n_jobs"},
    "kl": {"relative_entropy", "entropy"},
}


def public():
    for module in MODULES:
        for name in (*module.__all__, *vars(module).get("_OPTIONAL", ())):
            found = getattr(module, name)
            members = inspect.getmembers(found) if inspect.isclass(found) else [(name, found)]
            for key, each in members:
                is_routine = inspect.isfunction(each) or inspect.ismethod(each)
                is_ours = is_routine and "infobound" in str(inspect.getmodule(each))
                if is_ours and not key.startswith("_"):
                    yield each


FUNCTIONS = {f"{each.__module__}.{each.__qualname__}": each for each in public()}


def breaches(function):
    signature = inspect.signature(function, annotation_format=Format.STRING)
    parameters, names = signature.parameters, list(signature.parameters)
    positional = [x for x in names if parameters[x].kind is not inspect.Parameter.KEYWORD_ONLY]
    if {"n", "seed"} & (set(names) - set(positional)):
        yield "n and seed may be given by position"
    # Replaying takes the seed and then the index that an error reports.
    if "seed" in positional and positional[-1] not in ("seed", "index"):
        yield "all after seed are keywords"
    if "n" in names and "seed" in names and parameters["seed"].default is not None:
        yield "the seed is fresh by default"
    shared = [x for x in names if x in LAST and parameters[x].default is not signature.empty]
    if shared != [x for x in LAST if x in shared] or set(shared) & set(positional):
        yield f"{LAST} are keywords, in that order"
    for name, each in parameters.items():
        if each.kind is each.VAR_KEYWORD:
            yield "no catch-all keywords"
        if name in DEFAULTS and each.default not in (each.empty, DEFAULTS[name]):
            yield f"{name} is {DEFAULTS[name]} by default"
        if name == "samples" and each.annotation == "int":
            yield "a count is n"
        if name.startswith("most_"):
            yield "a cap starts with max_"
        # The paper's examples keep the names that their reference values are filed under.
        if ".examples." not in function.__module__:
            yield from (f"{name} is {x}" for x, others in OTHER_SPELLINGS.items() if name in others)
    returns = {"simulate": "Run", "sample": "Floats"}.get(function.__name__)
    if returns and signature.return_annotation != returns:
        yield f"it returns {returns}"


def test_public_signatures_keep_the_conventions():
    assert {ib.assess, ib.paths.bound, ib.Fit.bootstrap, ib.read_case} <= set(FUNCTIONS.values())
    found = {name: list(breaches(each)) for name, each in FUNCTIONS.items()}
    assert not {name: each for name, each in found.items() if each}


@pytest.mark.parametrize(
    "function",
    [
        lambda n, *, seed=None: 0,
        lambda n, seed=None, step=1: 0,
        lambda *, progress=None, threads=None: 0,
        lambda *, confidence=0.9: 0,
        lambda rng: 0,
        lambda **options: 0,
    ],
)
def test_a_breach_is_found(function):
    assert len(list(breaches(function))) == 1
