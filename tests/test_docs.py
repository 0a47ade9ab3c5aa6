"""The manual's examples run, and its links hold. test_ecosystem.py runs the docstrings' own."""

import re
import shlex
import sys
from pathlib import Path

import pandas as pd
import pytest

import gpusub
from gpusub.cli import app

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]}


def blocks_of(name, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[name].read_text("utf-8"), re.DOTALL)


@pytest.fixture
def run_page(tmp_path, monkeypatch):
    """Run a page's blocks in order. One that starts with `# name.py` is saved as that file."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def run(name):
        names = {}
        for block in blocks_of(name, "python"):
            if file := re.match(r"# (\w+\.py)\n", block):
                Path(file[1]).write_text(block, "utf-8")
                sys.modules.pop(Path(file[1]).stem, None)
            exec(compile(block, name, "exec"), names)
        return names

    yield run
    for file in tmp_path.glob("*.py"):
        sys.modules.pop(file.stem, None)


@pytest.mark.parametrize("name", [name for name in PAGES if blocks_of(name, "python")])
def test_the_python_examples_run_and_select_rows(name, run_page, tmp_path):
    sub = run_page(name)["sub"]
    assert 0 < len(sub) < sub.n_rows
    shown = re.findall(r"\(images/(tutorial_\w+\.png)\)", PAGES[name].read_text("utf-8"))
    assert {picture.name for picture in tmp_path.glob("*.png")} == set(shown)


def test_the_manuals_own_selector_works_in_the_command(run_page):
    run_page("add-a-method.md")
    X, _ = gpusub.simulators.twonorm(1000, 2, random_state=0)
    pd.DataFrame(X, columns=["a", "b"]).to_parquet("data.parquet")
    app(shlex.split(blocks_of("add-a-method.md", "sh")[0])[1:], standalone_mode=False)
    assert len(pd.read_parquet("sub.parquet")) == 100


def test_the_reference_has_every_public_name():
    text = PAGES["reference.md"].read_text("utf-8")
    assert set(gpusub.__all__) <= set(re.findall(r"\.\. auto\w+:: (?:\w+\.)*(\w+)", text))


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for path, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[name].read_text("utf-8")
    ):
        target = PAGES[name].parent / (path or name)
        assert target.exists(), path
        assert name == "README.md" or target.resolve().is_relative_to(DOCS.resolve()), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]
