import csv
import os
import stat
import sys

import pytest

import se_symbolic as se
from se_symbolic.output.rows import csv_text

# v = (1 - a)**2 + a**2*(1 + v), whose fixed point is least where a**2 - 3*a + 1 = 0.
LINEAR = ("--model", "amp", "--f", "a*x", "--prior", "gaussian", "--delta", 1, "--noise", 1)
posix = pytest.mark.skipif(sys.platform == "win32", reason="links, pipes and modes of POSIX")


def rows(text):
    return list(csv.DictReader(text.splitlines()))


def write(path):
    return se.evolve(se.recursion("x**3", "x**3"), steps=0, csv=path).to_csv()


def test_fixed_points_as_csv(command):
    found = rows(command("fixed-points", *LINEAR, "--set", "a=1/2", "--digits", 5, "--csv").out)
    assert [(row["v"], row["multiplier"], row["reached"]) for row in found] == [
        ("0.66667", "0.25000", "True")
    ]


def test_no_fixed_point_gives_a_header(command):
    out = command("fixed-points", *LINEAR, "--set", "a=2", "--csv").out
    assert out == "v,tau2,div_f,mse,multiplier,stable,on_edge,reached\n"


def test_tune_as_csv(command, tmp_path):
    search = ("--vary", "a", "--between", 0.1, 0.9, "--minimize", "v", "--digits", 6)
    assert command("tune", *LINEAR, *search, "--csv", tmp_path / "best.csv").status == 0
    (row,) = rows((tmp_path / "best.csv").read_text())
    assert (row["name"], row["value"], row["v"]) == ("a", "0.381966", "0.618034")


def test_other_results_say_why_they_have_no_csv():
    model = se.recursion("x**3", "x**3")
    for result in (model, se.derive(model), se.expect("x"), se.stein("x")):
        with pytest.raises(se.InputError, match="not one table of rows"):
            result.to_csv()


def test_text_stays_text_in_csv():
    cells = ["=1+1", "-a*x is infinite", " @a", "+a", "-1.5e-7", -2, 'a, "b"']
    found = rows(csv_text([{"reason": cell} for cell in cells]))
    wanted = ["'=1+1", "'-a*x is infinite", "' @a", "'+a", "-1.5e-7", "-2", 'a, "b"']
    assert [row["reason"] for row in found] == wanted


@posix
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_is_written_through(link, tmp_path):
    (tmp_path / "real").write_text("old")
    link(tmp_path / "real", tmp_path / "link")
    assert write(tmp_path / "link") == (tmp_path / "real").read_text()
    assert (tmp_path / "link").samefile(tmp_path / "real")


@posix
def test_a_pipe_is_written_through(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        assert write(tmp_path / "pipe") == reader.read()
    assert (tmp_path / "pipe").is_fifo()


@posix
def test_a_file_keeps_its_mode(tmp_path):
    path = tmp_path / "rows.csv"
    path.touch(0o600)
    assert write(path) == path.read_text()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
