"""Integrands that are one fixed function at a changing scale, as E f(tau*W) is along a run."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from se_symbolic.numerics import graph
from se_symbolic.numerics.graph import ONE, VARIABLE, Node

_PRODUCTS = ("mul", "div", "neg", "square", "sqrt")
_GIVEN = ("input", "binder", "special")  # may differ from call to call, or raise a doubt
_POWERS = (0.5, 1, -0.5, -1)  # a variance, a deviation, and their reciprocals


class Scaling(NamedTuple):
    """Each integrand at w is s**degree times its shape at s*w, where the scale s is the product
    of base**power over the bases, which must be positive. The shapes have no inputs."""

    powers: dict[Node, float]
    shapes: tuple[Node, ...]
    degrees: tuple[float, ...]


def scaling(outputs: Sequence[Node]) -> Scaling | None:
    bases, powers, degrees = _bases(outputs), {}, set()
    for base in bases:
        for power in _POWERS:
            known = {**dict.fromkeys(bases, 0), base: 1 / power, VARIABLE: -1}
            if (found := _degrees(outputs, known)) is not None:
                powers[base] = power
                degrees.add(found)
                break
        if base not in powers or len(degrees) > 1:
            return None
    shapes = graph.rebuilt(outputs, lambda old, _: ONE if old in powers else None)
    return Scaling(powers, shapes, degrees.pop() if bases else (0,) * len(shapes))


def _bases(outputs: Sequence[Node]) -> list[Node]:
    """The largest constants that depend on the inputs and are not products."""
    found: dict[Node, set[Node]] = {}
    for n in graph.in_order(outputs):
        within = set().union(*[found[arg] for arg in n.args])
        is_base = not n.varies and (n.op in _GIVEN or within and n.op not in _PRODUCTS)
        found[n] = {n} if is_base else within
    return [n for n in found if any(n in found[output] for output in outputs)]


def _degrees(outputs: Sequence[Node], known: dict[Node, Any]) -> tuple[float, ...] | None:
    """In the scale, with s*w held fixed. None if one is not homogeneous."""
    for n in graph.in_order(outputs):
        if n not in known:
            args = [known[arg] for arg in n.args]
            known[n] = None if None in args else _combined(n.op, args)
    degrees = tuple(known[output] for output in outputs)
    return None if None in degrees else degrees


def _combined(op: str, degrees: list[float]) -> float | None:
    match op, degrees:
        case "mul", [a, b]:
            return a + b
        case "div", [a, b]:
            return a - b
        case "square", [a]:
            return 2 * a
        case "sqrt", [a]:
            return a / 2
        case "add" | "sub" | "neg", _:
            return degrees[0] if degrees[0] == degrees[-1] else None
    return None if any(degrees) else 0
