import numpy as np
import pytest

import se_symbolic as se


def linear(name="a"):
    """Its mse is ((1 - a)**2 + a**2*noise)/(1 - a**2), and it diverges for a > 1."""
    return se.amp(f"{name}*x", prior="gaussian", delta=1, noise=1)


@pytest.mark.parametrize("name", ["multiplier", "outcome", "reason", "bounds", "bounds_v"])
def test_an_axis_named_like_a_column_is_refused(name):
    with pytest.raises(se.InputError, match=f"{name} is also the name of a column"):
        se.sweep(linear(name), vary=f"{name}=0.1:0.5:2")


@pytest.mark.parametrize(
    ("given", "values"),
    [
        ([0.5, 0.1, 0.2], [0.5, 0.1, 0.2]),
        (np.array([0.1, 0.4]), [0.1, 0.4]),
        (["1/4"], [0.25]),
        ((0.1, 0.5, 3), [0.1, 0.3, 0.5]),
    ],
)
def test_a_list_holds_values_and_a_tuple_is_a_range(given, values):
    found = se.sweep(linear(), vary={"a": given})
    assert list(map(float, found["a"])) == values
    assert found["mse"] == pytest.approx([((1 - a) ** 2 + a**2) / (1 - a**2) for a in values])


def test_close_values_print_apart():
    rows = se.sweep(linear(), vary={"a": [0.50000001, 0.50000002]}).to_json()["rows"]
    assert [row["a"] for row in rows] == ["0.50000001", "0.50000002"]


@pytest.mark.parametrize(
    "given", [[], [1, 1.0], [[1, 2]], ["b"], [np.nan], (1, 2), 3, np.eye(2), range(10**9)], ids=repr
)
def test_bad_values_are_refused(given):
    with pytest.raises(se.InputError):
        se.sweep(linear(), vary={"a": given})


def test_a_curve_over_unsorted_values():
    found = se.sweep(linear(), vary={"a": [2, 0.5, 0.25, 3]})
    assert [(float(a), float(b)) for (a,), (b,) in found.boundary] == [(0.5, 2)]
    lines = found.figure().axes[0].lines
    assert [list(line.get_xdata()) for line in lines] == [[0.25, 0.5], [2, 3]]


def test_cells_of_a_diagram_meet_halfway_between_uneven_values():
    found = se.sweep(linear(), vary={"a": [0.5, 0, 0.1], "noise": [2]})
    (mesh,) = found.figure().axes[0].collections
    assert list(mesh.get_coordinates()[0, :, 0]) == pytest.approx([-0.05, 0.05, 0.3, 0.7])
    assert list(mesh.get_array().ravel()) == pytest.approx([1, 0.83 / 0.99, 1])


@pytest.mark.parametrize("grid", ["0.10000004:0.10000006:4", "1e-400:0.5:3"])
def test_a_logarithmic_grid_that_short_decimals_cannot_hold_is_refused(grid):
    with pytest.raises(se.InputError, match="logarithmic"):
        se.sweep(linear(), vary=f"a={grid}:log")
