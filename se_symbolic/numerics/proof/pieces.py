"""An integrand between its breaks. Each is enclosed by Newton's method, so none is missed."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from math import inf
from typing import Any, NamedTuple

from flint import acb

from se_symbolic.expressions import balls
from se_symbolic.expressions.balls import ONE, ZERO, Ball, Size, size
from se_symbolic.expressions.records import ELEMENTARY, RECORDS
from se_symbolic.numerics import graph
from se_symbolic.numerics.arithmetic import arithmetic
from se_symbolic.numerics.graph import GAP, SWITCHES, VARIABLE, Node, node
from se_symbolic.numerics.lowering import slope_of
from se_symbolic.numerics.program import Program, Values
from se_symbolic.numerics.proof import boxes, envelopes
from se_symbolic.numerics.proof.envelopes import ENVELOPES, constant
from se_symbolic.numerics.proof.panels import Panel, panel

_REAL = arithmetic()
_SINGULAR_IN = {"div": -1, "log": 0, "sqrt": 0, "power": 0}  # at a zero of which argument
_EXPONENTIAL = ("exp", "bell", "Phi", "Q", "between")
_KEEP_ZEROS = (
    "neg",
    "square",
    "sqrt",
    *[n for n, f in ELEMENTARY.items() if RECORDS[f].parity == -1],
)


class Unproved(Exception):
    """No enclosure was found, which says nothing of the integral."""


class TooFar(Unproved):
    """The integrand and the Gaussian balance so far out that no box of useful size shows it."""


class Piece:
    """Integrands, with the signs of some guards put in. `guard` is the next to decide."""

    def __init__(self, outputs: tuple[Node, ...], passed: frozenset[Node] = frozenset()) -> None:
        self.outputs, self.passed, self.program = outputs, passed, Program(outputs)
        self.switch = _outermost_switch(outputs)
        guards = [self.switch.args[0]] if self.switch else _linear_factors(self.program.nodes)
        self.is_staircase = bool(self.switch and self.switch.op == "floor")
        if not self.is_staircase:
            guards = [_unsigned(guard)[1] for guard in guards]
        self.guard = next((g for g in guards if self.switch or g not in passed), None)
        self._decided: dict[int, Piece] = {}

    @cached_property
    def guard_programs(self) -> tuple[Program, Program, bool]:
        """The guard, its slope, and whether that is constant."""
        assert self.guard
        slope = slope_of(self.guard)
        return Program([self.guard]), Program([slope]), not slope.varies

    @cached_property
    def centred(self) -> Program | None:
        """With its quadratic exponents also expanded about GAP, if they have terms to cancel."""
        args = [arg for n in self.program.nodes if n.op in _EXPONENTIAL for arg in n.args[:2]]
        degrees = _degrees(self.program.nodes)
        exponents = {u for u in args if 0 < degrees[u] <= 2}
        sums = {u for u in exponents if _has_two_squares(u, degrees)}
        if len(exponents) < 2 and not sums:
            return None

        def expanded(u: Node) -> Node:
            slope = slope_of(u)
            at_centre = graph.rebuilt([u, slope], lambda n, _: GAP if n is VARIABLE else None)
            bend = node("div", slope_of(slope), graph.number(2))
            op = "recentred" if u in sums else "quadratic"
            return node(op, u, node("sub", VARIABLE, GAP), *at_centre, bend)

        def change(old: Node, args: list[Node]) -> Node | None:
            if old.op not in _EXPONENTIAL:
                return None
            return node(old.op, *[expanded(u) if u in exponents else u for u in args])

        return Program(graph.rebuilt(self.outputs, change))

    @cached_property
    def lines(self) -> Program:
        """The slope, and the value at 0, of each linear argument of a function that dies away."""
        degrees = _degrees(self.program.nodes)
        args = {n.args[0]: None for n in self.program.nodes if n.op in _EXPONENTIAL}
        found = [(slope_of(u), u) for u in args if degrees[u] == 1]
        parts = [part for pair in found for part in pair]
        return Program(graph.rebuilt(parts, lambda n, _: graph.ZERO if n is VARIABLE else None))

    def decided(self, sign: int) -> "Piece":
        """Where the guard has this sign. A staircase takes its level from the inputs instead."""

        def change(old: Node, args: list[Node]) -> Node | None:
            if old.op == "floor":
                return graph.leaf("input", old) if old is self.switch else None
            if old.op not in SWITCHES or self.is_staircase:
                return None
            flip, guard = _unsigned(old.args[0])
            if guard is not self.guard:
                return None
            yes, no = args[1:] or (args[0], node("neg", args[0]))
            return yes if flip * sign > 0 else no

        if sign not in self._decided:
            passed = self.passed if self.is_staircase else self.passed | {self.guard}
            self._decided[sign] = Piece(graph.rebuilt(self.outputs, change), passed)  # type: ignore[arg-type]
        return self._decided[sign]


def _unsigned(guard: Node) -> tuple[int, Node]:
    return (-1, guard.args[0]) if guard.op == "neg" else (1, guard)


def _degrees(nodes: Sequence[Node]) -> dict[Node, float]:
    """As polynomials in the variable; inf for the rest."""
    found: dict[Node, float] = {}
    for u in nodes:
        if not u.varies or u is VARIABLE:
            found[u] = int(u.varies)
        elif u.op in ("add", "sub", "neg") or u.op == "div" and not u.args[1].varies:
            found[u] = max(found[arg] for arg in u.args)
        else:
            found[u] = found[u.args[0]] + found[u.args[-1]] if u.op in ("mul", "square") else inf
    return found


def _has_two_squares(u: Node, degrees: dict[Node, float]) -> bool:
    sums = [n for n in graph.in_order([u]) if n.op in ("add", "sub")]
    return any(degrees[n.args[0]] == degrees[n.args[1]] == 2 for n in sums)


def _outermost_switch(outputs: Sequence[Node]) -> Node | None:
    """With a smooth guard. An inner one may be undefined where an outer one rules it out."""
    found = next((n for n in outputs if n.is_rough), None)
    while found and not (found.op in SWITCHES and not found.args[0].is_rough):
        found = next(arg for arg in found.args if arg.is_rough)
    return found


def _linear_factors(nodes: Sequence[Node]) -> list[Node]:
    """Of divisors, and of what is under a root or a logarithm: their zeros are end points too."""
    found, todo = [], [n.args[_SINGULAR_IN[n.op]] for n in nodes if n.op in _SINGULAR_IN]
    while todo:
        if not (factor := todo.pop()).varies:
            continue
        if factor.op != "neg" and not slope_of(factor).varies:
            found.append(factor)
        elif factor.op in ("mul", "div", "power", *_KEEP_ZEROS):
            todo += factor.args[: 2 if factor.op == "mul" else 1]
    return found


@lru_cache(maxsize=200)
def _with_gap(piece: Piece, guard: Node) -> Program:
    return Program(graph.rebuilt(piece.outputs, lambda n, _: GAP if n is guard else None))


class End(NamedTuple):
    """On one side of a root, the guard is slope*(w - root)."""

    guard: Node
    root: Ball
    slope: Ball
    side: int


class Branch:
    """A piece at given values of its inputs."""

    def __init__(self, piece: Piece, values: Values, ends: tuple[End, ...] = ()) -> None:
        self.piece, self.values, self.ends = piece, values, ends
        self.constants = piece.program.constants(_REAL, values)
        self.at = piece.program.at(_REAL, self.constants)
        self._sides: dict[Any, Branch] = {}

    @cached_property
    def finest(self) -> Size:
        """Far below any width that its constants could give to a feature."""
        sizes = [abs(s) for s in map(size, self.constants) if abs(s) < inf]
        return -2 * _REAL.context.prec - 4 * max(sizes, default=0)

    @property
    def steepest(self) -> Size:
        """log2 of the largest slope of a line that passes near 0."""
        sizes = list(map(size, self.piece.lines(_REAL, self.values)))
        pairs = zip(sizes[::2], sizes[1::2], strict=True)
        return max([slope for slope, level in pairs if level < 4 and slope < inf], default=-inf)

    @cached_property
    def on_box(self) -> Any:
        if not (centred := self.piece.centred):
            return self.piece.program.at(boxes.BOXES, list(map(acb, self.constants)))
        at = centred.at(boxes.BOXES, list(map(acb, centred.constants(_REAL, self.values))))
        return lambda box: at(box, box.mid())

    @cached_property
    def summed(self) -> Any:
        return self.piece.program.summed(_REAL, self.constants)

    @cached_property
    def _on_envelope(self) -> Any:
        return self.piece.program.at(ENVELOPES, list(map(constant, self.constants)))

    def beyond(self, edge: Ball, spread: Ball | None) -> list[Size]:
        """Bounds of the integrals from the edge to infinity, under a Gaussian of that spread."""
        w, measure = constant(edge, 1), constant(edge)
        if spread is not None:
            measure *= abs(envelopes.bell(constant(edge / spread, 1)))  # which drops its terms
        return [envelopes.integral_size(v * measure) for v in self._on_envelope(w)]

    def around(self, part: Panel, rate: int) -> list[Size]:
        """Bounds in its ellipse of that rate."""
        return list(map(boxes.size, self.on_box(part.ellipse(rate)[0])))

    def over(self, part: Panel) -> list[Size]:
        """Bounds of the integrals of the sizes, without the Gaussian."""
        sizes = list(map(size, self.at(part.hull)))
        if inf in sizes and not self.piece.switch:
            sizes = list(map(min, sizes, map(boxes.size, self.on_box(acb(part.hull)))))
        sizes = [s if abs(s) == inf else s + part.length for s in sizes]
        for end in self.ends if inf in sizes else ():
            sizes = list(map(min, sizes, self._from(end, part)))
        return sizes

    def _from(self, end: End, part: Panel) -> list[Size]:
        """From a root to the far end of the panel, where the distance is length/s."""
        length = ((part.high if end.side > 0 else part.low) - end.root).abs_upper()
        distance = length * end.side
        if end.root.is_zero():
            values = self._on_envelope(constant(distance, -1))
        else:
            program = _with_gap(self.piece, end.guard)
            constants = list(map(constant, program.constants(_REAL, self.values)))
            gap = constant(end.slope * distance, -1)
            values = program.at(ENVELOPES, constants)(constant(part.hull), gap)
        return [envelopes.integral_size(v * constant(length, -2)) for v in values]

    @cached_property
    def _guard(self) -> tuple[Any, Any]:
        guard, slope, _ = self.piece.guard_programs
        return guard.bind(_REAL, self.values), slope.bind(_REAL, self.values)

    def parts(self, part: Panel) -> list[tuple["Branch", Panel]] | None:
        """The panel cut where the guard changes sign, or None if it is too long to tell."""
        guard, slope = self._guard
        (value,), level = guard(part.hull), ZERO
        if self.piece.is_staircase:
            if not value.is_finite():
                return None
            below, level = value.lower().floor(), value.upper().floor()
            if not (level - below <= 1 and below.is_exact() and level.is_exact()):
                return None
            if below == level:
                return [(self._side(1, level), part)]
        elif value > 0 or value < 0 or value.is_zero():
            return [(self._side(int(value > 0) - int(value < 0), level), part)]
        (steepness,) = slope(part.hull)
        if not (steepness > 0 or steepness < 0):
            return None
        root, rise = self._root(part, level, steepness), 1 if steepness > 0 else -1
        cut = part.low if root <= part.low else part.high if root >= part.high else root
        if cut is root:
            cut = root.max(part.low).min(part.high)
        assert self.piece.guard
        return [
            (
                self._side(side * rise, level, End(self.piece.guard, root, steepness, side)),
                panel(*ends),
            )
            for side, ends in ((-1, (part.low, cut)), (1, (cut, part.high)))
            if ends[0] is not ends[1]
        ]

    def _root(self, part: Panel, level: Ball, steepness: Ball) -> Ball:
        """Of a monotone guard, continued beyond the panel by straight lines."""
        guard, slope = self._guard
        if self.piece.guard_programs[2]:
            return (level - guard(ZERO)[0]) / steepness
        low, high = part.low.lower(), part.high.upper()
        while True:
            centre = ((low + high) * balls.HALF).mid()
            root = centre + (level - guard(centre)[0]) / steepness
            if not root.is_finite():
                raise Unproved
            before, low, high = high - low, low.max(root.lower()), high.min(root.upper())
            if not low < high or not (high - low) * 4 < before * 3:
                return root if not low < high else _narrowed(root, low, high, part)
            if size(high - low) < size(part.hull) - 2 * _REAL.context.prec:  # a root at 0
                return _narrowed(root, low, high, part)
            (narrower,) = slope(low.union(high))
            steepness = narrower if narrower > 0 or narrower < 0 else steepness

    def _side(self, sign: int, level: Ball, end: End | None = None) -> "Branch":
        if self.piece.is_staircase:
            values = {**self.values, self.piece.switch: level if sign > 0 else level - ONE}
            return Branch(self.piece.decided(1), values, self.ends)
        if end:
            return Branch(self.piece.decided(sign), self.values, (*self.ends, end))
        if sign not in self._sides:
            self._sides[sign] = Branch(self.piece.decided(sign), self.values, self.ends)
        return self._sides[sign]


def _narrowed(root: Ball, low: Ball, high: Ball, part: Panel) -> Ball:
    return low.union(high) if low > part.low and high < part.high else root
