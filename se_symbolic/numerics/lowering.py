"""From SymPy expressions to graphs, in the forms that keep the most digits."""

from collections.abc import Collection
from functools import cache, reduce

import sympy as sp

from se_symbolic.expressions.bessel import without_growth
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.functions import Defined, Phi, phi
from se_symbolic.expressions.magnitude import LaterSlopes, LaterTerms
from se_symbolic.expressions.products import times
from se_symbolic.expressions.records import ELEMENTARY, record
from se_symbolic.expressions.switches import If, as_floor, as_if
from se_symbolic.numerics import graph
from se_symbolic.numerics.calls import inputs_of, special
from se_symbolic.numerics.graph import ONE, VARIABLE, ZERO, Node, node

_OPS: dict[type, str] = {
    **{function: name for name, function in ELEMENTARY.items()},
    **{If: "choose", sp.Abs: "abs", sp.floor: "floor", LaterTerms: "later_terms"},
    LaterSlopes: "later_slopes",
}
_X = sp.Dummy(real=True)
_HIDDEN_POWERS = (2, 3, 4)  # up to the square of a quotient's derivative


def in_primitives(expr: sp.Expr) -> sp.Expr:
    """One node in terms of the functions that the arithmetics have, or else as it is."""
    if expr.func in _OPS:
        return expr
    if written := record(expr).written:
        return written(expr.args[0])
    if scaled := without_growth(expr):
        return scaled
    return expr.unfold() if isinstance(expr, Defined | Binder) else as_floor(as_if(expr))


class Lowering:
    def __init__(
        self,
        variable: sp.Symbol | None = None,
        given: Collection[sp.Expr] = (),
        exponentials: Collection[sp.Expr] = (),
    ) -> None:
        self.given = given  # binders whose values come with the inputs
        self.variable, self.exponents = variable, {call.args[0] for call in exponentials}
        self.nodes: dict[sp.Expr, Node] = {variable: VARIABLE}

    def __call__(self, expr: sp.Expr) -> Node:
        if expr not in self.nodes:
            self.nodes[expr] = self._lowered(expr)
        return self.nodes[expr]

    def _lowered(self, expr: sp.Expr) -> Node:
        if expr.is_Symbol or expr in self.given:
            return graph.leaf("input", expr)
        if expr.is_Rational:
            return graph.number(int(expr.p), int(expr.q))
        if expr.is_Atom:
            known = {sp.pi: graph.leaf("pi"), sp.E: node("exp", ONE)}
            return known.get(expr, node("log", graph.number(-1)))  # the rest are not real
        if expr.is_Add:
            return self._sum(expr)
        if expr.is_Mul or _is_divisor(expr):
            return self._product(expr)
        if expr.is_Pow:
            base, power = self(_uncancelled(expr.base)), expr.exp
            if power.is_Rational and power.q <= 2:
                return _raised(base if power.q == 1 else node("sqrt", base), int(power.p))
            return node("power", base, self(power))
        if expr.func is sp.exp:  # SymPy writes exp(u)**2 as exp(2*u), which hides that they cancel
            for count in _HIDDEN_POWERS if len(self.exponents) > 1 else ():
                if (u := expr.args[0] / count) in self.exponents:
                    return _raised(self(sp.exp(u)), count)
        if expr.func is sp.log and (plainer := _uncancelled(expr.args[0])) != expr.args[0]:
            return node("log", self(plainer))
        if expr.func is sp.log and expr.args[0].as_coeff_Add()[0] == 1:
            rest = expr.args[0] - 1
            call, arg = ("softplus", rest.args[0]) if rest.func is sp.exp else ("log1p", rest)
            return node(call, self(arg))
        if expr.func is phi:
            return node("mul", self(phi(0)), node("bell", self(expr.args[0])))
        if (plainer := in_primitives(expr)) != expr:
            return self(plainer)
        if isinstance(expr, Binder):
            inputs = list(map(self, inputs_of((expr,))))
            return node("binder", *inputs, data=expr) if inputs else graph.leaf("binder", expr)
        if expr.func in _OPS:
            return node(_OPS[expr.func], *map(self, expr.args))
        return node("special", *map(self, expr.args), data=special(expr))

    def _sum(self, expr: sp.Expr) -> Node:
        """c*Phi(a) - c*Phi(b) is one term, which keeps its digits in both tails."""
        terms = []
        unpaired: dict[sp.Expr, sp.Expr] = {}
        for term in expr.args:
            call = next((part for part in sp.Mul.make_args(term) if part.func is Phi), None)
            scale = (
                times(*[part for part in sp.Mul.make_args(term) if part is not call])
                if call
                else term
            )
            if call is None or scale in unpaired:
                terms.append(self(term))
            elif (other := unpaired.pop(-scale, None)) is None:
                unpaired[scale] = call
            else:
                low, high = other.args[0], call.args[0]
                gap = node("between", self(low), self(high), self(_width(low, high)))
                terms.append(node("mul", self(scale), gap))
        terms += [self(times(scale, call)) for scale, call in unpaired.items()]
        # In an order and with a sign that 1 - x shares with x - 1.
        signed = sorted(map(_signed, terms), key=lambda term: term[1].varies)
        lead = next((sign for sign, term in signed if term.varies), 1)
        total = reduce(
            lambda total, term: node("add", total, _times(lead * term[0], term[1])), signed, ZERO
        )
        return _times(lead, total)

    def _product(self, expr: sp.Expr) -> Node:
        parts = sp.Mul.make_args(expr)
        for part in parts:  # where an indicator is 0, the rest need not be defined
            if part.func is sp.Heaviside or part.is_Piecewise and part.args[-1].expr == 0:
                flag, rest = self(part), self(sp.Mul(*[p for p in parts if p is not part]))
                return node("choose", node("abs", flag), node("mul", flag, rest), ZERO)
        if scaled := {b: s for p in parts if (s := without_growth(b := p.as_base_exp()[0]))}:
            return self(expr.xreplace(scaled))  # whose exponentials may cancel
        sign, factors = 1, []
        for part in parts:
            op, factor = self._factor(part)
            flip, factor = _signed(factor)
            sign *= flip
            factors.append((op, factor))
        factors.sort(key=lambda factor: (factor[1].varies, factor[0] == "div"))
        return _times(sign, reduce(lambda value, f: node(f[0], value, f[1]), factors, ONE))

    def _factor(self, part: sp.Expr) -> tuple[str, Node]:
        if not _is_divisor(part):
            return "mul", self(part)
        if part.exp.is_Integer and (u := _exponent_beside_one(part.base)):
            # It is bounded even where the exponential is out of reach.
            return "mul", _raised(node("sigmoid", node("neg", self(u[0]))), -int(part.exp))
        base, count = self(_uncancelled(part.base)), -int(part.exp.p)
        if base.varies and count > 1 and part.exp.q <= 2:  # the square of a wide ball holds 0
            root = base if part.exp.q == 1 else node("sqrt", base)
            return "mul", _raised(node("div", ONE, root), count)
        if part.exp.q <= 2:
            return "div", _raised(base if part.exp.q == 1 else node("sqrt", base), count)
        return "div", node("power", base, self(-part.exp))


def _width(low: sp.Expr, high: sp.Expr) -> sp.Expr:
    """With what they share cancelled, as in (x + 1)/s - (x - 1)/s."""
    return sp.expand_mul(high, deep=False) - sp.expand_mul(low, deep=False)


def _uncancelled(expr: sp.Expr) -> sp.Expr:
    """1 - Phi(u) as Phi(-u), and the like: under a logarithm or a root, a tail needs its digits."""
    if expr.is_Mul:
        return times(*map(_uncancelled, expr.args))
    level, rest = expr.as_coeff_Add()
    scale, term = rest.as_coeff_Mul()
    call, power = term.as_base_exp()
    found = record(call)
    if not found.complement or abs(scale) != abs(level):
        return expr
    u, is_odd = call.args[0], found.parity == -1
    if power == 1 and (scale == -level or is_odd):
        return level * found.complement(u if scale == -level else -u)
    if power == 2 and scale == -level and is_odd:
        return level * found.complement(u) * found.complement(-u)
    return expr


def _is_divisor(expr: sp.Expr) -> bool:
    return expr.is_Pow and expr.exp.is_Rational and expr.exp.p < 0


def _exponent_beside_one(expr: sp.Expr) -> tuple[sp.Expr, ...]:
    """(u,) for 1 + exp(u)."""
    is_pair = expr.is_Add and len(expr.args) == 2 and expr.args[0] == 1
    return expr.args[1].args if is_pair and expr.args[1].func is sp.exp else ()


def _signed(term: Node) -> tuple[int, Node]:
    is_negative = term.op == "neg" or term.op == "number" and term.data < 0
    return (-1, node("neg", term)) if is_negative else (1, term)


def _times(sign: int, term: Node) -> Node:
    return term if sign > 0 else node("neg", term)


def _raised(base: Node, power: int) -> Node:
    if power == 1:
        return base
    square = node("square", _raised(base, power // 2))
    return node("mul", square, base) if power % 2 else square


@cache
def _outer_slope(op: str) -> Node:
    """Of a function of one argument, with the variable for that argument."""
    w = VARIABLE
    own = {
        "sqrt": node("div", graph.number(1, 2), node("sqrt", w)),
        "log1p": node("div", ONE, node("add", ONE, w)),
        "bell": node("neg", node("mul", w, node("bell", w))),
        "square": node("mul", graph.number(2), w),
        "neg": node("neg", ONE),
    }
    if op == "Q":
        return node("neg", _outer_slope("Phi"))
    return own.get(op) or Lowering(_X)(ELEMENTARY[op](_X)._eval_derivative(_X))


def slope_of(smooth: Node) -> Node:
    """Its derivative in the variable."""

    def mul(a: Node, b: Node) -> Node:
        return ZERO if ZERO in (a, b) else node("mul", a, b)

    def chained(op: str, u: Node) -> Node:
        (outer,) = graph.rebuilt([_outer_slope(op)], lambda n, _: u if n is VARIABLE else None)
        return mul(outer, slopes[u])

    slopes = {VARIABLE: ONE}
    for n in graph.in_order([smooth]):
        if not n.varies or n is VARIABLE:
            slopes.setdefault(n, ZERO)
            continue
        a, b = n.args[0], n.args[len(n.args) > 1]
        if n.op in ("add", "sub"):
            slopes[n] = node(n.op, slopes[a], slopes[b])
        elif n.op == "mul":
            slopes[n] = node("add", mul(slopes[a], b), mul(a, slopes[b]))
        elif n.op == "div":
            slopes[n] = node("div", node("sub", slopes[a], mul(n, slopes[b])), b)
        elif n.op == "power":
            by_base = mul(node("div", b, a), slopes[a])
            slopes[n] = mul(n, node("add", by_base, mul(node("log", a), slopes[b])))
        elif n.op == "between":
            slopes[n] = node("sub", chained("Phi", b), chained("Phi", a))
        else:
            slopes[n] = chained(n.op, a)
    return slopes[smooth]
