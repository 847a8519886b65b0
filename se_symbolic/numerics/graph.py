"""Formulas as graphs of the few operations that every arithmetic has.

Equal subformulas are one node, so each is computed once. Unlike a SymPy expression, a graph is
cheap to rebuild, as quadrature does for each side of each jump.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from fractions import Fraction
from typing import Any
from weakref import WeakValueDictionary

SWITCHES = ("choose", "abs", "floor")  # the first argument of each is its guard


class Node:
    """`varies` if it depends on the variable, and `is_rough` if it may jump or kink in it."""

    __slots__ = ("__weakref__", "args", "data", "is_rough", "op", "varies")

    def __init__(self, op: str, args: tuple["Node", ...], data: Any) -> None:
        self.op, self.args, self.data = op, args, data
        self.varies: bool = op == "variable" or any(arg.varies for arg in args)
        self.is_rough: bool = self.varies and (op in SWITCHES or any(a.is_rough for a in args))


_NODES: WeakValueDictionary[Hashable, Node] = WeakValueDictionary()


def leaf(op: str, data: Hashable = None) -> Node:
    return _interned(op, (), data)


def number(top: int, bottom: int = 1) -> Node:
    return leaf("number", Fraction(top, bottom))


def _interned(op: str, args: tuple[Node, ...], data: Hashable) -> Node:
    if (found := _NODES.get((op, args, data))) is None:
        found = _NODES[op, args, data] = Node(op, args, data)
    return found


ZERO, ONE = number(0), number(1)
# GAP stands for a guard near its zero, where its value is known better than the variable tells.
VARIABLE, GAP = leaf("variable", "w"), leaf("variable", "gap")


def node(op: str, *args: Node, data: Hashable = None) -> Node:
    """With signs moved outward, so that u and -u share their node."""
    a, b = args[0], args[-1]
    if op == "neg" and a.op == "neg":
        return a.args[0]
    if op in ("square", "abs", "bell") and a.op == "neg":
        return node(op, a.args[0])
    if op == "Phi" and a.op == "neg":
        return node("Q", a.args[0])
    if op == "between" and a.op == args[1].op == "neg":
        return node(op, args[1].args[0], a.args[0], b)
    if op in ("neg", "abs") and a.op == "number":
        return leaf("number", -a.data if op == "neg" else abs(a.data))
    if op == "choose" and a.op == "number":
        return args[1] if a.data > 0 else b
    if op == "mul" and a is ONE or op == "add" and a is ZERO:
        return b
    if op in ("mul", "div") and b is ONE or op in ("add", "sub") and b is ZERO:
        return a
    if op in ("add", "sub") and b.op == "neg":
        return node("sub" if op == "add" else "add", a, b.args[0])
    if op == "add" and a.op == "neg":
        return node("sub", b, a.args[0])
    if op == "sub" and a is b:
        return ZERO
    return _interned(op, args, data)


def in_order(outputs: Iterable[Node]) -> list[Node]:
    """Each node after its arguments."""
    done: dict[Node, None] = {}
    todo = list(outputs)[::-1]
    while todo:
        if waiting := [arg for arg in todo[-1].args if arg not in done]:
            todo += waiting[::-1]
        else:
            done[todo.pop()] = None
    return list(done)


def rebuilt(
    outputs: Sequence[Node], change: Callable[[Node, list[Node]], Node | None]
) -> tuple[Node, ...]:
    """`change` sees each node with its new arguments, and returns None to keep its operation."""
    new: dict[Node, Node] = {}
    for old in in_order(outputs):
        args = [new[arg] for arg in old.args]
        new[old] = change(old, args) or (node(old.op, *args, data=old.data) if args else old)
    return tuple(new[output] for output in outputs)
