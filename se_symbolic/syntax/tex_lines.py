"""A formula broken into lines that fit a width. A part is opened only if it does not fit whole."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import inf

import sympy as sp

from se_symbolic.expressions.constants import ALLOWED
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.facts import Facts, relation
from se_symbolic.expressions.functions import Relu
from se_symbolic.expressions.implicit import Root
from se_symbolic.syntax.ordering import ordered_terms, sort_key
from se_symbolic.syntax.tex import Tex, fraction_parts
from se_symbolic.syntax.tex_sizes import is_tall, width
from se_symbolic.syntax.text import is_indicator

_LEAST = 60.0  # points of room, in which one call still fits
_LEAST_FOR_A_CASE = 110.0
_BRACKET = 7.0
_DEEPER = 0.3  # what a break within one more bracket or product costs, in lines
_BRACES = (r"\{", r"\}")
_RELATIONS = {"<": "<", ">": ">", "<=": r"\leq", ">=": r"\geq", "==": "=", "!=": r"\neq"}
_RAGGED = 0.05  # what an empty line would cost beside that


@dataclass(frozen=True)
class Chunk:
    """What stays on one line. Before it stands `joint`, or `opening` at the start of a line."""

    text: str
    joint: str = ""
    opening: str = ""
    depth: int = 0


def lines(expr: sp.Expr, tex: Tex, room: float, at_end: float = 0) -> list[str]:
    """Each line after the first opens with an operator. The last leaves `at_end` free."""
    room = max(room, _LEAST)
    return _filled(_Breaker(tex, room).chunks(expr, 0, at_end), room, at_end)


def _filled(chunks: list[Chunk], room: float, at_end: float) -> list[str]:
    """In few lines, with breaks in as few brackets as may be."""
    best: list[tuple[float, list[str]]] = [(0.0, [])]
    joined = [width("a" + chunk.joint + chunk.text) - width("a") for chunk in chunks]
    for end in range(1, len(chunks) + 1):
        free, tail, choice = room - (at_end if end == len(chunks) else 0), "", (inf, list[str]())
        for start in reversed(range(end)):
            first = chunks[start]
            free -= joined[start + 1] if tail else 0
            left = free - (width("a" + first.opening + first.text) - width("a"))
            if left < 0 and tail:
                break
            cost = best[start][0] + 1 + _DEEPER * first.depth + _RAGGED * (left / room) ** 2
            choice = min(choice, (cost, [*best[start][1], first.opening + first.text + tail]))
            tail = first.joint + first.text + tail
        best.append(choice)
    return best[-1][1]


@dataclass(frozen=True)
class _Breaker:
    """`before` and `after` are the points that will be glued to a part's first and last chunk."""

    tex: Tex
    room: float

    def chunks(self, expr: sp.Expr, before: float, after: float) -> list[Chunk]:
        whole = self.tex(expr)
        if before + width(whole) + after <= self.room:
            return [Chunk(whole)]
        if expr.is_Add:
            return self.sum(expr, before, after)
        if expr.is_Relational:
            sign = _RELATIONS[expr.rel_op]
            first, *rest = self.chunks(expr.rhs, width(f"a{sign}"), after)
            right = [Chunk(first.text, f" {sign} ", f"{sign} "), *_deeper(rest)]
            return [*self.chunks(expr.lhs, before, 0), *right]
        if expr.is_Mul or expr.is_Pow and expr.exp.is_negative:
            return self.product(expr, before, after)
        if expr.is_Piecewise and not is_indicator(expr):
            return self.cases(expr, before, after)
        return self.factor(expr, before, after)

    def sum(self, expr: sp.Expr, before: float, after: float) -> list[Chunk]:
        found: list[Chunk] = []
        terms = ordered_terms(expr)
        for at, term in enumerate(terms, start=1):
            glued = (width("+") + 4 if found else before, after if at == len(terms) else 0)
            first, *rest = (self.factor if term.is_Add else self.chunks)(term, *glued)
            sign = "-" if first.text.startswith("-") else "+"
            if found:
                first = Chunk(first.text.removeprefix("-"), f" {sign} ", f"{sign} ")
            found += [first, *_deeper(rest)]
        return found

    def product(self, expr: sp.Expr, before: float, after: float) -> list[Chunk]:
        """A fraction of the short factors, and then the others. A long divisor follows a slash."""
        is_negative, above, below = fraction_parts(expr)
        tex, room = self.tex, self.room - max(before, after) - width(r"a\times")
        long = [part for part in above if width(tex(part)) > self.room / 4]
        below_bar = tex.product([_inverse(part) for part in below])
        is_stacked = width(below_bar) <= room
        front = tex.product(
            [part for part in above if part not in long]
            + [_inverse(part) for part in below if is_stacked]
        )
        divisor = sp.Mul(*below, evaluate=False) if below and not is_stacked else None
        if divisor is not None:
            long.append(divisor if above else _inverse(divisor))
        sign = "-" if is_negative else ""
        found = [Chunk(sign + front)] if front != "1" else []
        for at, part in enumerate(long, start=1):
            glued = width(r"a\times") if found else before + width(sign)
            first, *rest = self.factor(part, glued, after if at == len(long) else 0)
            joints = (r" \big/ ", r"\big/ ") if part is divisor else (r" \, ", r"\times ")
            first = Chunk(first.text, *joints) if found else Chunk(sign + first.text)
            found += [first, *rest]
        if found[1:] and front != "1" and len(found) > len(long) + 1:  # no line of a factor alone
            found[1] = replace(found[1], depth=2)
        return found

    def factor(self, expr: sp.Expr, before: float, after: float) -> list[Chunk]:
        """In brackets of its own, where it needs them."""
        tex, is_inverse = self.tex, expr.is_Pow and expr.exp.is_negative
        whole = tex.factor(expr) if not expr.is_Mul else tex.bracketed(tex(expr))
        if not is_inverse and before + width(whole) + after <= self.room:
            return [Chunk(whole)]
        if expr.is_Pow:
            return self.within("", [expr.base], f"^{{{tex.flat(expr.exp)}}}", before, after)
        if expr.is_Add or expr.is_Mul or expr.is_Piecewise and not is_indicator(expr):
            return self.within("", [expr], "", before, after)
        if isinstance(expr, Expect):
            return self.within(expr.head(tex), [expr.shown.integrand], "", before, after)
        if isinstance(expr, sp.Function) and (head := tex.head(expr)):
            return self.within(head, expr.args, "", before, after, "()")
        if isinstance(expr, Root):
            return self.within(_root_head(expr, tex), expr.parts[:1], "", before, after)
        if isinstance(expr, Relu):
            return self.within("", expr.args, "_+", before, after, "()")
        if isinstance(expr, sp.Abs):
            return self.within("", expr.args, "", before, after, "||")
        if is_indicator(expr):
            return self.within(r"\mathbf{1}", [expr.args[0].cond], "", before, after, _BRACES)
        return [Chunk(whole)]

    def within(
        self,
        head: str,
        parts: Sequence[sp.Expr],
        power: str,
        before: float,
        after: float,
        brackets: Sequence[str] = "[]",
    ) -> list[Chunk]:
        r"""With brackets of a fixed size, as \left and \right cannot span lines."""
        before, after = before + width(head) + _BRACKET, after + width(power) + _BRACKET
        found: list[Chunk] = []
        for part in parts:
            first, *rest = self.chunks(part, before, after)
            if found:
                last = found.pop()
                first = replace(last, text=f"{last.text}, {first.text}")
            found += [first, *_deeper(rest)]
        inside = "".join(chunk.text for chunk in found)
        size = r"\bigg" if is_tall(inside) else r"\Big" if r"\big" in inside else r"\big"
        found[0] = replace(found[0], text=f"{head}{size}l{brackets[0]}{found[0].text}")
        found[-1] = replace(found[-1], text=f"{found[-1].text}{size}r{brackets[1]}{power}")
        return found

    def cases(self, expr: sp.Piecewise, before: float, after: float) -> list[Chunk]:
        """Where the conditions leave no room for the values, a sum with indicators."""
        tex, labels = self.tex, [self.tex.case(condition) for _, condition in expr.args]
        frame = width(r"\begin{cases}\end{cases}") + max(map(width, labels))
        room = self.room - before - after - frame
        if room < _LEAST_FOR_A_CASE:
            return self.sum(_with_indicators(expr), before, after)
        rows = []
        for (value, _), label in zip(expr.args, labels, strict=True):
            found = lines(value, tex, room - width(r"\quad"))
            body = r" \\ &\quad ".join(found)
            rows.append(
                (rf"\begin{{aligned}} &{body} \end{{aligned}}" if found[1:] else body, label)
            )
        return [Chunk(tex.cases(rows))]


def _root_head(root: Root, tex: Tex) -> str:
    low, high = map(tex.flat, root.parts[1:3])
    return rf"\operatorname*{{root}}_{{{low} < {tex(root.variables[0])} < {high}}}"


def _deeper(chunks: list[Chunk]) -> list[Chunk]:
    return [replace(chunk, depth=chunk.depth + 1) for chunk in chunks]


def _inverse(part: sp.Expr) -> sp.Expr:
    base, power = part.args if part.is_Pow else (part, 1)
    return sp.Pow(base, -power, evaluate=False)


def exclusive(cases: sp.Piecewise) -> Iterator[tuple[sp.Expr, list[sp.Basic]]]:
    """Each value, with conditions that select it whatever the order of the cases."""
    earlier: list[sp.Basic] = []
    for value, condition in cases.args:
        open_still = [sp.Not(c) for c in earlier if _may_both_hold(c, condition)]
        parts = sp.And.make_args(sp.to_nnf(sp.And(condition, *open_still), simplify=False))
        facts, sharpest = Facts(parts), dict[sp.Basic, sp.Basic]()
        for part in sorted(parts, key=sort_key):  # a >= b and a <= b are both a = b
            if part.is_Relational:
                gap, allowed = part.lhs - part.rhs, frozenset(ALLOWED[part.rel_op])
                signs = facts.possible(gap) & allowed
                part = relation(gap, signs) if signs and signs != allowed else part
            sharpest.setdefault(part.canonical if part.is_Relational else part, part)
        yield value, list(sharpest.values())
        earlier.append(condition)


def _may_both_hold(first: sp.Basic, second: sp.Basic) -> bool:
    """Unless the signs rule it out. SymPy's `simplify_logic` takes tenths of a second to tell."""
    for one, other in product(*[sp.Or.make_args(sp.to_dnf(c)) for c in (first, second)]):
        facts = Facts([one])
        parts = [part for part in sp.And.make_args(other) if part.is_Relational]
        if all(facts.possible(part.lhs - part.rhs) & ALLOWED[part.rel_op] for part in parts):
            return True
    return False


def _with_indicators(cases: sp.Piecewise) -> sp.Expr:
    terms = [
        sp.Mul(value, *[sp.Piecewise((1, part), (0, True)) for part in parts], evaluate=False)
        for value, parts in exclusive(cases)
        if value != 0
    ]
    return sp.Add(*terms, evaluate=False)
