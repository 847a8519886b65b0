"""What has no closed form, as few and as plain `E(...)` as parity and Stein's lemma allow."""

from dataclasses import replace

import sympy as sp

from se_symbolic.calculus.closing import close
from se_symbolic.calculus.gaussian import Gaussian
from se_symbolic.calculus.steps import Context, Mean
from se_symbolic.calculus.terms import Terms, expanded, is_tame, total
from se_symbolic.expressions.algebra import coefficients, dot, factor, gathered, separated
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.derivatives import derivative
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.functions import Phi, sigmoid
from se_symbolic.expressions.growth import parity
from se_symbolic.expressions.normal_form import root
from se_symbolic.expressions.rebuilding import applied, replaced
from se_symbolic.expressions.switches import is_smooth
from se_symbolic.expressions.symbols import unused_normals

_MOST_ROUNDS = 4  # of Stein's lemma, each of which lowers the degree by one


def reduced(terms: Terms, law: Gaussian, context: Context) -> sp.Expr:
    """The mean of tame terms in one variable, none of which the rules close."""
    if not terms:
        return sp.S.Zero
    closed, terms = _by_symmetry(terms, law, context)
    for _ in range(_MOST_ROUNDS):
        trial = replace(context, steps=None if context.steps is None else [])
        lowered = sp.Add(*[c * _by_parts(product, law, trial) for product, c in terms.items()])
        if lowered == total(terms):
            break
        first, left, wild = close(lowered, law, trial)
        more, fewer = _by_symmetry(left, law, trial)
        if len(fewer) > len(terms) or wild != 0:
            break
        closed, terms = closed + first + more, fewer
        if context.steps is not None:
            context.steps += trial.steps or []
    return closed + sp.Add(*[c * integral(product, law, context) for product, c in terms.items()])


def integral(expr: sp.Expr, law: Gaussian, context: Context) -> sp.Expr:
    """E[expr] over one variable, as it stands, in a standard normal."""
    if expr == 0:
        return expr
    (x,), (mean,) = law.variables, law.means
    w = next(unused_normals((expr.free_symbols | law.symbols) - {x}))
    spread = root(law.variance(x), context.facts)
    # W and -W give the same integral, so the spread may have either sign. Always taking the same
    # one lets equal integrals meet.
    spread = sp.Mul(*[p.args[0] if p.func is sp.Abs else p for p in sp.Mul.make_args(spread)])
    scale, integrand = separated(replaced(expr, {x: mean + spread * w}), [w])
    if any(_minus_signs(integrand, w)):
        choices = (scale, integrand), separated(replaced(expr, {x: mean - spread * w}), [w])
        # With SymPy's order last, mirror images never tie.
        scale, integrand = min(
            choices, key=lambda pair: (_minus_signs(pair[1], w), sp.default_sort_key(pair[1]))
        )
    value = scale * Expect.gaussian(integrand, w)
    context.note("no closed form", law, lambda: (Mean(expr), value))
    return value


def _minus_signs(expr: sp.Expr, w: sp.Symbol) -> tuple[int, int]:
    """All of them, and those on W."""
    inner = [node.parts[0] for node in expr.atoms(Binder)]
    nodes = list(sp.preorder_traversal(sp.Tuple(expr, *inner)))
    signs = sum(bool(node.is_Number and node.is_negative) for node in nodes)
    on_w = sum(node.is_Mul and w in node.args and node.could_extract_minus_sign() for node in nodes)
    return signs, on_w


def _by_symmetry(terms: Terms, law: Gaussian, context: Context) -> tuple[sp.Expr, Terms]:
    """What closes once parity and the identities of tanh are used, and what is left."""
    before = total(terms)
    expr = before
    if expr.has(sp.tanh) and expr.has(sp.sech, sp.cosh):
        expr = expr.replace(
            _is_sech_power, lambda p: (1 - sp.tanh(p.base.args[0]) ** 2) ** abs(p.exp / 2)
        )
    if law.means[0] == 0:
        terms = expanded(_sigmoids_as_tanh(expr, law), law.variables)
        expr = sp.Add(*[c * _even_part(product, law, context) for product, c in terms.items()])
    if expr == before:
        return sp.S.Zero, gathered((k, factor(c)) for k, c in terms.items())
    after = expr
    context.note("parity and identities", law, lambda: (Mean(before), Mean(after)))
    closed, left, wild = close(expr, law, context)
    return closed + integral(wild, law, context), gathered((k, factor(c)) for k, c in left.items())


def _is_sech_power(node: sp.Basic) -> bool:
    if not (node.is_Pow and node.exp.is_Integer and node.exp % 2 == 0):
        return False
    return node.base.func is (sp.sech if node.exp > 0 else sp.cosh)


def _sigmoids_as_tanh(expr: sp.Expr, law: Gaussian) -> sp.Expr:
    """Only factors: within another function the rewriting gains nothing."""
    if expr.is_Add or expr.is_Mul or expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
        return applied(expr.func, *[_sigmoids_as_tanh(arg, law) for arg in expr.args])
    if expr.func is sigmoid and parity(expr.args[0], law.variables) == -1:
        return (1 + applied(sp.tanh, expr.args[0] / 2)) / 2
    return expr


def _even_part(product: sp.Expr, law: Gaussian, context: Context) -> sp.Expr:
    if not is_tame(product, law.variables, context.facts):
        return product
    for part in sp.Mul.make_args(product):
        is_step = part.func in (Phi, sp.Heaviside) and parity(part.args[0], law.variables) == -1
        if is_step and parity(product / part, law.variables) == 1:
            return product / part / 2
    return sp.S.Zero if parity(product, law.variables, context.facts) == -1 else product


def _by_parts(product: sp.Expr, law: Gaussian, context: Context) -> sp.Expr:
    """x*h(x) as something with the same mean and one factor of x less."""
    (x,), (mean,) = law.variables, law.means
    has_factor = any(coefficients(part, x) and part.has(x) for part in sp.Mul.make_args(product))
    if not has_factor or not is_smooth(product) or (product / x).has(1 / x):
        return product
    lowered = dot((mean, law.variance(x)), (product / x, derivative(product / x, x)))
    if not is_tame(lowered, law.variables, context.facts):
        return product
    context.note("Stein's lemma", law, lambda: (Mean(product), Mean(lowered)))
    return lowered
