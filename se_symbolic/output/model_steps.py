"""The steps that derive the quantities of a model."""

from collections.abc import Iterator, Sequence

import sympy as sp

from se_symbolic.expressions.binders import atoms
from se_symbolic.expressions.circular_form import shown_in
from se_symbolic.expressions.complex import Field, is_complex, square
from se_symbolic.expressions.expectation import NORMAL, POINT, Expect, is_closed
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.functions import phi
from se_symbolic.expressions.implicit import PosteriorMean, Slope
from se_symbolic.expressions.symbols import eig
from se_symbolic.laws.mixture import Mixture
from se_symbolic.laws.named import distribution
from se_symbolic.models.derivation import Derivation
from se_symbolic.models.explanation import Case, explained
from se_symbolic.output.display import ShownLine
from se_symbolic.output.explanations import POLE, Paragraph, Sections, in_steps, lemma
from se_symbolic.shortening.formulas import shortest
from se_symbolic.systems.derivation import derived_formula
from se_symbolic.systems.scope import Scope
from se_symbolic.systems.system import Function, Quantity, Role

_SCORE = Paragraph(
    "score",
    [
        "The output function is a score: the derivative of an observation's log-likelihood in the "
        "conditional mean of its measurement. Its mean is zero, and that of its derivative is "
        "minus its mean square. So its gain and its divergence are multiples of that mean square."
    ],
)
_PLANE = Paragraph(
    "complex normals",
    [
        "A circular normal is a Rayleigh modulus times an independent uniform phase, and its real "
        "and imaginary parts are independent normals of half its variance. By Stein's lemma the "
        "mean of a Wirtinger derivative, its jumps included, is that of the function times the "
        "conjugate noise over the noise's variance. Given the input of a function, the signal is "
        "normal in each component of the prior. What is left is a mean over moduli or over parts."
    ],
)


def of_derivation(found: Derivation) -> tuple[list[Paragraph], Sections]:
    """What serves all quantities, and the steps of each."""
    system, facts = found.model.system()
    scope, sections, every = Scope.of(system.lines), {}, list[Case]()
    for q in system.equations:
        if not found.is_explained or q.name not in found.results:
            continue
        steps = [*_over_a_spectrum(q, found, scope), *_best_estimate(q, found, scope)]
        means = sorted(q.formula.atoms(Expect), key=str)
        laws = {n: scope.laws[n] for n in scope.random(sp.Tuple(*[m.integrand for m in means]))}
        priors = {name: distribution(law) for name, law in laws.items() if law.name != POINT}
        dense = [name for name, prior in priors.items() if not isinstance(prior, Mixture)]
        if any(map(is_complex, laws)):
            steps, dense = steps + [*_in_real_coordinates(means, scope)], []
        elif not dense:
            cases = explained(found.results[q.name], scope.functions, facts)
            steps += in_steps(cases, any(prior.components[1:] for prior in priors.values()))
            every += cases
        for node in means if dense and is_closed(found.derived[q.name].expr) else ():
            more, cases = _noise_first(node, dense, scope, facts)
            steps += more
            every += cases
        if steps and not (means and all(m.integrand.is_polynomial() for m in means)):
            sections[q.written] = steps
    is_score = found.is_explained and found.model.settings.get("g") == "mmse"
    is_planar = found.is_explained and found.model.field is Field.COMPLEX
    common = [*([_PLANE] if is_planar else []), *([_SCORE] if is_score else [])]
    return [*common, *lemma(every)], sections


def _in_real_coordinates(means: Sequence[Expect], scope: Scope) -> Iterator[Paragraph]:
    """Each mean over complex normals, with its phases and its polynomial part averaged."""
    for node in means:
        reduced = scope.written_out(node)
        inner = atoms(reduced, Expect)
        is_normal = all(set(mean.parts[1]) == {NORMAL} for mean in inner)
        if is_normal and not (atoms(reduced, Slope) or node.integrand.has(PosteriorMean)):
            named = {mean: Expect.gaussian(mean.integrand, *mean.variables) for mean in inner}
            line = ShownLine((node, shown_in(Field.COMPLEX, reduced.xreplace(named))))
            yield Paragraph("polar coordinates", ["Averaging the phase, or taking parts,"], line)


def _noise_first(
    node: Expect, dense: list[sp.Symbol], scope: Scope, facts: Facts
) -> tuple[list[Paragraph], list[Case]]:
    """With a prior that is no mixture of normals, the mean given the signal says most."""
    random = scope.random(node.integrand)
    noise = [n for n in random if n not in dense and scope.laws[n].name != POINT]
    given = [n for n in random if n in dense]
    is_nested = node.is_partial or node.integrand.has(Expect, PosteriorMean)
    if is_nested or not noise or not given or any(scope.random(scope.laws[n]) for n in given):
        return [], []
    inner = Expect(node.integrand, *noise)
    result = derived_formula(scope.written_out(inner), facts, explain=True)
    if not is_closed(result.expr):
        return [], []
    signal = given[0] if len(given) == 1 else sp.Tuple(*given)
    cases = explained(result, scope.functions, facts)
    line = ShownLine((inner, shortest(result.expr, facts)))
    last = ["Integrating this against the law of ", signal, " gives the whole mean."]
    return [
        Paragraph("given the signal", ["At first ", signal, " is held fixed."]),
        *in_steps(cases),
        Paragraph("over the noise", ["So"], line),
        Paragraph("over the prior", last),
    ], cases


def _over_a_spectrum(q: Quantity, found: Derivation, scope: Scope) -> Iterator[Paragraph]:
    """Its definition by means over the eigenvalue, and the transform that they reduce to."""
    means = {
        other.symbol: Expect(scope.through(other.meaning.integrand, [eig]))
        for other in found.system.having(Role.HELPER)
        if isinstance(other.meaning, Expect) and eig in scope.random(other.meaning.integrand)
    }
    if q.formula.free_symbols.isdisjoint(means):
        return
    words = ["With the linear filter written out, by definition"]
    yield Paragraph("linear step", words, ShownLine((q.written, q.formula.xreplace(means))))
    powers = [power for mean in means.values() for power in mean.integrand.atoms(sp.Pow)]
    has_poles = any(power.exp.is_negative and power.has(eig) for power in powers)
    closes = all(is_closed(found.derived[name.name].expr) for name in means)
    if scope.laws[eig].name != "spectrum" or not (has_poles and closes):
        return
    facts = found.facts
    transform = derived_formula(scope.written_out(Expect(1 / (eig + POLE))), facts).expr
    words = [
        "By partial fractions these means reduce to moments of ",
        eig,
        " and to the Stieltjes transform of its law, which for ",
        sp.Gt(POLE, 0, evaluate=False),
        " is",
    ]
    line = ShownLine((Expect(1 / (eig + POLE)), shortest(transform, facts)))
    yield Paragraph("Stieltjes transform", words, line)


def bayes_rule(function: Function, q: Quantity, scope: Scope) -> sp.Expr | None:
    """The posterior mean as a ratio of means over the prior, if that is what q is the error of."""
    for node in q.formula.atoms(Expect):
        if not node.is_partial and (error := scope.posterior_error(node.integrand)):
            signal, _, seen = error
            error = (function.input - seen.gain * signal) / seen.spread
            likelihood = sp.exp(-square(error)) if is_complex(error) else phi(error)
            return Expect(signal * likelihood) / Expect(likelihood)
    return None


def _best_estimate(q: Quantity, found: Derivation, scope: Scope) -> Iterator[Paragraph]:
    """The posterior mean, and why it needs only one integral."""
    best = {
        f.used: f
        for f in found.system.functions
        if found.model.settings.get(f.used or "") == "mmse"
    }
    for node in q.formula.atoms(Expect):
        if node.is_partial or not (error := scope.posterior_error(node.integrand)):
            continue
        signal, _, seen = error
        if f := best.get("f"):
            given = [
                "Given ",
                signal,
                " the input of the denoiser is normal, with mean ",
                seen.gain * signal,
            ]
            words = [
                *given,
                " and variance ",
                seen.spread**2,
                ". By Bayes' rule the posterior mean is",
            ]
            yield Paragraph("Bayes' rule", words, ShownLine((f(f.input), bayes_rule(f, q, scope))))
            closed = ["Both means are over the prior alone, and taking them gives"]
            if not f.given.has(Expect):
                yield Paragraph("posterior mean", closed, ShownLine((f(f.input), f.given)))
        yield Paragraph(
            "posterior variance",
            [
                "The error of a posterior mean is the mean posterior variance, which depends only "
                "on the signal-to-noise ratio ",
                seen.gain**2 / seen.spread**2,
                ". Differentiating Bayes' rule shows that its slope is that variance times ",
                seen.gain / seen.spread**2,
                ". The error is orthogonal to every function of the input, so the overlap of the "
                "estimate with ",
                signal,
                " and its mean square both equal ",
                Expect(square(signal)) - q.written,
                ".",
            ],
        )
