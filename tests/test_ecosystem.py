"""scikit-learn's and imbalanced-learn's own checks, the public contract, and the layers."""

import ast
import doctest
import inspect
from graphlib import TopologicalSorter
from pathlib import Path

import numpy as np
import pytest
from imblearn.pipeline import make_pipeline
from imblearn.utils import estimator_checks
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

import gpusub
from gpusub.cli import app
from gpusub.selectors.model_based import ModelBased
from tests.test_contract import SELECTORS

QUICK_SEARCH = {"n_starts": 1, "max_moves": 0, "max_iter": 30, "random_state": 0}
MODELS = [
    gpusub.LinearModel(),
    gpusub.MultinomialLogit(),
    gpusub.GLM(),
    gpusub.GLM("gamma"),
    *(
        gpusub.MixtureOfExperts(experts=kind, **QUICK_SEARCH)
        for kind in ("multinomial", "gaussian", "poisson")
    ),
]


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(MODELS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


APPLICABLE = ["pandas", "list", "preserve_dtype", "2d_target", "string", "nan"]
NOT_APPLICABLE = {
    "fit_resample": "it wants the classes balanced, and a selector takes n rows of all classes",
    "sampling_strategy_fit_resample": "a selector has n in place of a sampling_strategy",
    "fit": "it wants a sampling_strategy_, and a selector has n in its place",
    "one_label": "it wants one class refused, but rows of one class can be selected",
    "sparse": "sparse data is refused",
    "pandas_sparse": "sparse data is refused",
    "multiclass_ova": "y must be one column",
    "sample_indices": "it needs imbalanced-learn's own tags; test_contract.py checks the indices",
}


def test_every_imbalanced_learn_check_is_run_or_excused():
    names = {
        name.removeprefix("check_samplers_")
        for name in vars(estimator_checks)
        if name.startswith("check_samplers_")
    }
    assert names == {*APPLICABLE, *NOT_APPLICABLE}


@pytest.mark.parametrize("check", APPLICABLE)
@pytest.mark.parametrize("make", SELECTORS)
def test_imbalanced_learns_checks(make, check):
    if check == "nan" and issubclass(make, ModelBased):
        pytest.skip("a model needs complete features, so its selectors refuse missing values")
    getattr(estimator_checks, f"check_samplers_{check}")(make.__name__, make(0.5, random_state=0))


class Farthest(gpusub.Selector):
    """Take the row farthest from those taken, again and again."""

    def __init__(self, n, *, power=2, random_state=None):
        super().__init__(n, random_state=random_state)
        self.power = power

    def choose(self, run):
        rows, gaps = [run.rng.integers(len(run.X))], np.full(len(run.X), np.inf)
        while len(rows) < run.n:
            gaps = np.minimum(gaps, (np.abs(run.X - run.X[rows[-1]]) ** self.power).sum(axis=1))
            gaps[rows[-1]] = -1
            rows.append(gaps.argmax())
        return rows


@pytest.mark.parametrize("make", [*SELECTORS, Farthest])
def test_selectors_keep_the_contract(make):
    gpusub.check_selector(make(100))


def test_a_users_selector_works_in_a_pipeline_and_in_the_command(tmp_path):
    X, y = gpusub.simulators.twonorm(300, 2, random_state=0)
    pipeline = make_pipeline(Farthest(30, random_state=0), LogisticRegression()).fit(X, y)
    assert pipeline.score(X, y) > 0.9 and len(pipeline[0].subdata_) == 30
    np.savetxt(tmp_path / "in.csv", X, delimiter=",", header="a,b", comments="")
    words = f"select {tmp_path}/in.csv -n 30 -o {tmp_path}/out.csv "
    words += f"--method {__name__}.Farthest --power 2"
    app(words.split(), standalone_mode=False)
    np.testing.assert_allclose(
        np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1), pipeline[0].subdata_.take(X)
    )


@pytest.mark.parametrize(
    ("choose", "promise"),
    [
        (lambda self, run: run.rng.integers(len(run.X), size=run.n), "distinct rows|clones"),
        (lambda self, run: np.random.permutation(len(run.X))[: run.n], "same seed"),
        (lambda self, run: gpusub.Choice(np.arange(run.n), np.ones(run.n)), "sum to N"),
        (
            lambda self, run: np.unique(run.X, axis=0, return_index=True)[1][: run.n],
            "repeated rows",
        ),
    ],
)
def test_the_contract_names_the_promise_that_is_broken(choose, promise, monkeypatch):
    monkeypatch.setattr(Farthest, "choose", choose)
    with pytest.raises(AssertionError, match=promise):
        gpusub.check_selector(Farthest(10))


def _defined_in(module):
    members = inspect.getmembers(module, callable)
    own = [
        (name, getattr(member, "__module__", "") or "")
        for name, member in members
        if name[0] != "_"
    ]
    return [name for name, home in own if home.startswith(module.__name__)]


def public_objects():
    for name in gpusub.__all__:
        own = getattr(gpusub, name)
        if inspect.ismodule(own):
            yield from ((f"{name}.{inner}", getattr(own, inner)) for inner in _defined_in(own))
        else:
            yield name, own


@pytest.mark.parametrize(("name", "public"), public_objects())
def test_every_public_name_has_an_example_that_runs(name, public, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc(public)
    assert inspect.isclass(public) or "Returns\n---" in text or name == "check_selector"
    example = doctest.DocTestParser().get_doctest(text, {"gpusub": gpusub}, name, None, None)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert attempted and not failed


LAYERS = [
    "kernels",
    "data",
    "io",
    "sampling",
    "models",
    "design",
    "trees",
    "guidance",
    "results",
    "selectors",
    "comparison",
    "cli",
]


def test_imports_run_down_the_layers_and_never_in_a_circle():
    root, imports = Path(gpusub.__file__).parent, {}
    paths = {
        ".".join(path.relative_to(root).with_suffix("").parts): path for path in root.rglob("*.py")
    }
    for name, path in paths.items():
        nodes = [
            node
            for node in ast.walk(ast.parse(path.read_text("utf-8")))
            if isinstance(node, ast.ImportFrom)
        ]
        targets = {f"{node.module}.{alias.name}" for node in nodes for alias in node.names} | {
            node.module for node in nodes
        }
        imports[name] = {
            target.removeprefix("gpusub.") for target in targets if target.startswith("gpusub.")
        } & paths.keys()
    assert len(list(TopologicalSorter(imports).static_order())) == len(paths)
    rank = {
        name: LAYERS.index(name.split(".")[0]) for name in paths if name.split(".")[0] in LAYERS
    }
    assert not [
        (name, other)
        for name in rank
        for other in imports[name]
        if rank.get(other, -1) > rank[name]
    ]
