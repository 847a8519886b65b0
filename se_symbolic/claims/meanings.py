"""What names mean in claims: the model's meanings, and those that the text adds."""

from collections.abc import Iterable, Sequence

import sympy as sp

from se_symbolic.claims.entries import MEAN, RELATION
from se_symbolic.claims.hints import hint
from se_symbolic.claims.integrals import with_length, with_normal_measure
from se_symbolic.claims.steps import Steps, steps_in
from se_symbolic.claims.vocabulary import Vocabulary
from se_symbolic.errors import InputError
from se_symbolic.expressions.algebra import affine
from se_symbolic.expressions.building import check_size, substitute
from se_symbolic.expressions.complex import Field, Re, is_complex, square
from se_symbolic.expressions.expectation import CIRCULAR, NORMAL, Expect, Law
from se_symbolic.expressions.implicit import PosteriorMean
from se_symbolic.expressions.symbols import NORMALS, STANDARD, t
from se_symbolic.laws.complex_priors import in_the_plane
from se_symbolic.syntax.parser import as_number
from se_symbolic.syntax.tex_integrals import LAWS, Measure
from se_symbolic.syntax.tex_means import Trait
from se_symbolic.syntax.tex_source import Place
from se_symbolic.syntax.tex_symbols import NO_STEP, NOW, Names, Step, Written
from se_symbolic.systems.scope import Scope
from se_symbolic.systems.system import Variable


class Meanings:
    """The semantics of the LaTeX grammar, and of claims in text."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.parameters = vocabulary, vocabulary.parameters
        self.scope, self.steps = Scope.of(vocabulary.system.lines), Steps(vocabulary.system)
        quantities = set(vocabulary.quantities.values())
        self.quantity_names = {n for n, e in vocabulary.names.items() if {e, e**2} & quantities}
        moving = {n for n, e in vocabulary.names.items() if self.steps.lacks_step(e)}
        letters = vocabulary.notation.letters
        self.names = Names(
            {n: self.steps.at(e, NOW) if e == t else e for n, e in vocabulary.names.items()},
            dict(vocabulary.functions),
            timed=self.quantity_names | moving,
            moving=moving,
            of_two={
                letters[f.name].key
                for f in vocabulary.system.functions
                if f.input != f.variables[0]
            },
            step=vocabulary.notation.step.key,
            field=vocabulary.field,
        )
        # Each normal variable of the text, and the model's variables under the name that it took.
        self.normals: dict[sp.Dummy, set[sp.Symbol]] = {}
        self.means: dict[sp.Expr, tuple[sp.Expr, set[sp.Symbol]]] = {}  # of what, and over what
        self.uses: dict[str, set[str]] = {}  # the names behind each definition
        self.doubts: dict[str, str] = {  # of names that may not mean what we take them to
            Trait.TWO_PHIS: r"One of \phi and \varphi was read as the normal density.",
            Trait.UNBRACKETED: "The argument of a function has no brackets, and may end elsewhere.",
        }
        self.densities: dict[sp.Dummy, tuple[sp.Symbol, sp.Expr]] = {}  # of what, and where
        self.mentioned: dict[str, Place | None] = {}  # names that only inline text sets with =
        state = {q.written for q in vocabulary.system.state}
        self.guesses = {  # our own letters for what papers write in many ways
            name: f"{name} was read as {quantity}, whose default symbol it is. Give the notation."
            for name in vocabulary.defaults
            for quantity, written in vocabulary.quantities.items()
            if written == vocabulary.names.get(name) and written not in state
        }

    def release(self, name: str) -> None:
        """The text has its own use for one of our default letters."""
        self.vocabulary = self.vocabulary.without(name)
        self.quantity_names.discard(name)
        self.guesses.pop(name, None)
        self._forget(name, ())
        del self.uses[name]

    def random(self, expr: sp.Basic) -> set[sp.Symbol]:
        return self.scope.written_out(expr).free_symbols & self.scope.laws.keys()

    def is_fixed(self, name: str) -> bool:
        """Whether the model's meaning of it stays, whatever the text says."""
        return name in self.vocabulary.names and not self.random(self.vocabulary.names[name])

    def claimed(self, left: sp.Expr) -> str | None:
        """The name of a claim with this left side, if that can be one."""
        quantities = self.vocabulary.quantities
        plain = {s: self.steps.plain(s) for s in left.free_symbols}
        bare = left.xreplace(plain) if len(plain) == 1 else left
        names = [name for name, q in quantities.items() if q in (bare, bare**2)]
        if names or left.atoms(Expect):
            return names[0] if names else MEAN
        has_quantity = sp.Tuple(*quantities.values()).has(*plain.values())
        return RELATION if has_quantity and not self.random(left) else None

    def behind(self, names: Iterable[str]) -> set[str]:
        return {used for name in names for used in (name, *self.uses.get(name, ()))}

    def certain(self, expr: sp.Expr) -> sp.Expr:
        if variables := self.random(expr):
            name = min(variables, key=str).name
            raise InputError(f"{name} is random, so it may stand only inside E(...).")
        if expr.has(*self.densities):
            raise InputError("A law is read only as a factor of an integral over the whole line.")
        return expr

    def unknown(self, written: Written, is_square: bool, is_call: bool) -> str:
        advice = hint(self.vocabulary, self.names, written, is_square, is_call)
        if place := self.mentioned.get(written.name):
            return f"{advice} If the inline formula on {place} defines it, write := there."
        return advice

    def at(self, value: sp.Expr, step: Step) -> sp.Expr:
        return self.steps.at(value, step)

    def lacks_step(self, value: sp.Expr) -> bool:
        return self.steps.lacks_step(value)

    def applied(self, name: str, step: Step | None, *args: sp.Expr) -> sp.Expr:
        """A function of the model that has no index is at the step of its arguments."""
        function = self.names.calls[name]
        if not isinstance(function, sp.Lambda):
            return function(*args)
        if len(args) != len(function.variables):
            raise InputError(
                f"{name} has {len(function.variables)} argument(s), and here {len(args)}. If it is "
                "a named function such as soft, give that name its symbol under [notation]."
            )
        if any(
            is_complex(a) and not is_complex(v)
            for v, a in zip(function.variables, args, strict=True)
        ):
            raise InputError(
                f"{name} was read as a function of real numbers, and here is given a complex one."
            )
        body, given = function.expr, steps_in(sp.Tuple(*args))
        if not step and name in self.vocabulary.functions and len(given) == 1:
            (step,) = given
        if body.has(Expect) and self.random(sp.Tuple(*args)):  # which its means must not average
            body = self.scope.written_out(body)
        body = self.steps.at(body, step) if step else body
        value = substitute(body, dict(zip(function.variables, args, strict=True)))
        check_size(value)
        return value

    def stated_mean(self, integrand: sp.Basic, *named: sp.Expr) -> sp.Expr:
        """E(h) or E(h, W2) in text, where the second is the mean over those variables alone."""
        return (
            Expect(integrand, *self.random(sp.Tuple(*named)))
            if named
            else self.mean(as_number(integrand))
        )

    def mean(self, integrand: sp.Expr, *named: sp.Expr) -> sp.Expr:
        if not isinstance(integrand, sp.Expr):
            raise InputError("E takes one expression.")
        over = self.random(sp.Tuple(*named) if named else integrand)
        if not self.random(integrand) <= over and any(
            not name.is_Symbol and name.free_symbols & over - self.normals.keys() for name in named
        ):
            raise InputError(
                "Ambiguous: the subscript of E leaves out a variable, which may depend on those "
                "that it names. Average over all at once."
            )
        return self._mean(*self._merged(integrand, over))

    def _merged(self, h: sp.Expr, over: set[sp.Symbol]) -> tuple[sp.Expr, set[sp.Symbol]]:
        """A mean of a multiple of a mean is one over both sets of variables."""
        for node in sp.Mul.make_args(h):
            if node in self.means and node.has(*over):
                inner, own = self.means[node]
                if not (own & over or (h / node).has(*own)):
                    return h / node * inner, over | own
        return h, over

    def _mean(self, integrand: sp.Expr, over: set[sp.Symbol]) -> sp.Expr:
        present = self.random(integrand)
        own = [variable for variable in self.normals if variable in present & over]
        for variable in own:
            if self.normals[variable] & present:
                raise InputError(
                    f"Ambiguous: the text gives {variable.name} a law of its own, and another "
                    f"variable in this mean is tied to the model's {variable.name}."
                )
        names = {variable.name for variable in present if variable in STANDARD}
        free = [variable for variable in NORMALS if variable.name not in names]
        if len(own) > len(free):
            raise InputError(f"A mean may be over {len(NORMALS)} normal variables at most.")
        renamed = {
            variable: self.vocabulary.field(name) for variable, name in zip(own, free, strict=False)
        }
        named = [renamed.get(v, v) for v in self.scope.laws if v in present & over]
        if present and not named:
            return integrand
        values = dict(renamed)
        if self.vocabulary.field is Field.COMPLEX:  # where W is circular, and prints alike
            values |= {v: sp.sqrt(2) * Re(renamed[v]) for v in own if not is_complex(v)}
        node = Expect(integrand.xreplace(values), *([] if present <= over else named))
        self.means[node] = integrand, present & over
        return node

    def conditional(self, signal: sp.Expr, seen: sp.Expr, at: sp.Expr | None) -> sp.Expr:
        """E[X | R], or E[X | R = at]."""
        if at is None:
            self.scope.written_out(node := PosteriorMean(signal, seen))  # which checks it
            return node
        return self.scope.posterior_mean(signal, self.scope.written_out(seen), at)

    def integral(self, integrand: sp.Expr, measures: Sequence[Measure]) -> sp.Expr:
        variables = [measure.variable for measure in measures]
        h, over = self._merged(integrand, set(variables))
        h = h.xreplace({n: self.scope.written_out(n) for n in h.atoms(Expect) if n.has(*variables)})
        facts = self.steps.at_every_step(self.vocabulary.facts, h)
        for z, is_normal, low, high in measures:
            laws = [
                m for m in sp.Mul.make_args(h) if m in self.densities and self.densities[m][1] == z
            ]
            if laws and not is_normal and (low, high) == (-sp.oo, sp.oo):
                variable = self.densities[laws[0]][0]
                if variable in self.random(h) | over:
                    raise InputError(f"Ambiguous: {variable.name} is averaged over twice.")
                h, over = substitute(h / laws[0], {z: variable}), over | {variable}
                continue
            h = (
                with_normal_measure(h, z, low, high)
                if is_normal
                else with_length(h, z, low, high, facts)
            )
            self._declare(z, set())
        return self._mean(h, over)

    def with_law(self, name: str) -> sp.Symbol | None:
        """The variable whose law has a name such as P_X. P_0 is the signal's."""
        letter, _, label = name.partition("_")
        signal = next((variable for variable in self.scope.laws if variable.name == "X"), None)
        variable = signal if label == "0" else self.names.values.get(label)
        if letter not in LAWS or variable not in self.scope.laws:
            return None
        is_its_own = not self.scope.random(self.scope.laws[variable])
        return variable if is_its_own and variable not in (*STANDARD, *self.normals) else None

    def density(self, name: str, at: sp.Expr) -> sp.Expr | None:
        """A mark, which the integral over `at` removes."""
        if (variable := self.with_law(name)) is None:
            return None
        self.densities[mark := sp.Dummy(real=True)] = variable, at
        return mark

    def normal(self, name: str, mean: sp.Expr, variance: sp.Expr, field: Field) -> sp.Expr:
        """The model's variable if it has this law already, and else an independent one."""
        old = self.vocabulary.names.get(name, sp.S.Zero)
        tied = self.random(old)
        law = Law(NORMAL.name, mean, variance)
        if self.scope.laws.get(old) == (law if field is Field.REAL else in_the_plane(law)):
            return old
        slopes = (affine(old, list(tied)) or [()])[0]
        if slopes and tied <= set(field(*NORMALS)) and not self.random(sp.Tuple(*slopes)):
            centre = old.xreplace(dict.fromkeys(tied, sp.S.Zero))
            stated = self.steps.at(sp.Tuple(mean, variance), NO_STEP)
            if centre == stated[0] and sp.expand(sum(map(square, slopes)) - stated[1]) == 0:
                return old
        variable = field(sp.Dummy(name, real=True))
        self._declare(variable, tied)
        return mean + sp.sqrt(variance) * variable

    def _declare(self, variable: sp.Dummy, tied: set[sp.Symbol]) -> None:
        self.normals[variable] = tied
        self.scope.add(Variable(variable, CIRCULAR if is_complex(variable) else NORMAL))

    def define(
        self, name: str, value: sp.Expr, used: Iterable[str] = (), step: Step | None = None
    ) -> None:
        """`value` is what it is at that step."""
        if self.is_fixed(name):
            if self.vocabulary.names[name] == value:
                return
            raise InputError(f"{name} has a meaning already. Use = to make a claim about it.")
        check_size(value)
        self._forget(name, used)
        self.names.values[name] = (
            self.steps.at(value, Step(step.counted, -step.number)) if step else value
        )
        self.names.timed.add(name)
        if step:
            self.names.moving.add(name)

    def define_function(
        self, name: str, function: sp.Lambda, used: Iterable[str], step: Step | None
    ) -> None:
        check_size(function.expr)
        self._forget(name, used)
        self.names.calls[name] = (
            self.steps.at(function, Step(step.counted, -step.number)) if step else function
        )

    def withdraw(self, name: str, reason: str) -> None:
        """A later line must not be read with a meaning that the author has left."""
        if not self.is_fixed(name) and name not in self.vocabulary.functions:
            self._forget(name, ())
            self.names.lost[name] = reason

    def _forget(self, name: str, used: Iterable[str]) -> None:
        self.uses[name] = self.behind(used)
        for table in (self.names.values, self.names.calls, self.names.lost, self.doubts):
            table.pop(name, None)
        self.names.timed.discard(name)
        self.names.moving.discard(name)
