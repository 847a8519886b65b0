"""The one-variable reference expectations that have a closed form, beside sympy.integrate."""

import json
import multiprocessing
from pathlib import Path

import sympy as sp
from timing import fresh

import se_symbolic as se
from se_symbolic.expressions.functions import Defined

CASES = Path(__file__).parent.parent / "tests" / "data" / "expectations.jsonl"
SECONDS = 30


def question(case):
    args = case["args"]
    return se.expect(args[1], mean=args[5], variance=args[7], parameters=case["formula_at"])


def ours(case):
    found = question(case)
    return found.closed, float(found.value)


def theirs(case, integrand, mean):
    """With every parameter but the mean declared positive, and only SymPy's own functions."""
    own = {
        name: sp.Symbol(name.name, positive=True)
        for name in integrand.free_symbols - {se.x}
        if name.name != "m"
    }
    s = sp.Symbol("s", positive=True)
    density = sp.exp(-((se.x - mean) ** 2) / (2 * s**2)) / (s * sp.sqrt(2 * sp.pi))
    try:
        found = sp.integrate(integrand.xreplace(own) * density, (se.x, -sp.oo, sp.oo))
        found = found.subs(
            {name: sp.Rational(case["formula_at"][name.name]) for name in found.free_symbols}
        )
        return not found.has(sp.Integral), 0 if found.has(sp.Integral) else complex(
            found.evalf(30, maxn=2000)
        )
    except Exception:
        return False, 0


def in_sympys_words(case):
    asked = fresh(question, case)[1].problem
    expr = asked.expr.replace(lambda node: isinstance(node, Defined), lambda node: node.unfold())
    return expr.replace(se.Phi, lambda u: (1 + sp.erf(u / sp.sqrt(2))) / 2), asked.law.means[0]


def main():
    cases = map(json.loads, CASES.read_text().splitlines())
    cases = [case for case in cases if case["name"].startswith("1d") and case["want"].get("closed")]
    for label, method in (("se-symbolic", ours), ("sympy.integrate", theirs)):
        right, times = 0, []
        for case in cases:
            more = in_sympys_words(case) if method is theirs else ()
            try:
                took, (closed, value), _ = fresh(method, case, *more, seconds=SECONDS)
            except multiprocessing.TimeoutError:
                took, closed, value = SECONDS, False, 0
            right += closed and abs(value / float(case["want"]["value"]) - 1) < 1e-12
            times.append(took)
        print(f"{label}: {right} of {len(cases)} closed and right; ", end="")
        print(f"{sum(times):.1f} s in all, {max(times):.1f} s at most", flush=True)
