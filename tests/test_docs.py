"""Every snippet of the manual, and every example in a docstring, runs and gives what is shown."""

import doctest
import inspect
import re
import shlex
import subprocess
import sys

import mpmath
import pytest
import sympy
from oracles import ROOT

import se_symbolic as se
from se_symbolic import limits

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
PUBLIC = [name for name in se.__all__ if inspect.isfunction(getattr(se, name))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


def assert_examples(text, name, **names):
    test = doctest.DocTestParser().get_doctest(text, names, name, None, 0)
    assert doctest.DocTestRunner(optionflags=FLAGS).run(test).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, command, monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT)
    assert_examples("\n".join(blocks(page, "pycon")), page.name)
    typeset = iter(blocks(page, "math"))  # each stands for the output of a command that shows none
    for block in blocks(page, "console"):
        for line, shown in re.findall(
            r"^\$ se-symbolic (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE
        ):
            result = command(*shlex.split(line))
            shown = shown or f"...{next(typeset)}..."
            assert doctest.OutputChecker().check_output(shown, result.out + result.err, FLAGS), line
    for block in blocks(page, "toml"):
        (tmp_path / "problem.toml").write_text(block)
        assert command("evolve", tmp_path / "problem.toml").status == 0
    for block in blocks(page, "python"):
        pytest.importorskip("distributed")
        (tmp_path / "snippet.py").write_text(block)
        subprocess.run([sys.executable, "snippet.py"], cwd=tmp_path, check=True)
    for target in re.findall(r"\]\(([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists()


@pytest.mark.parametrize("name", PUBLIC)
def test_docstring(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    text = inspect.getdoc(getattr(se, name))
    assert ">>>" in text
    assert_examples(text, name, se=se, mpmath=mpmath, sp=sympy)


def test_the_page_of_expressions_has_every_function_and_limit():
    page = (ROOT / "docs" / "expressions.md").read_text("utf-8")
    assert set(se.FUNCTIONS) <= set(re.findall(r"\w+", page))
    assert all(f"{value:,}" in page for name, value in vars(limits).items() if name.isupper())
