"""What names mean in claims: the model's meanings, and those that the text adds."""

from collections.abc import Callable, Iterable, Sequence

import sympy as sp

from se_symbolic.claims.entries import MEAN, RELATION
from se_symbolic.claims.reference import Vocabulary
from se_symbolic.errors import InputError
from se_symbolic.expressions.building import check_size, substitute
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.symbols import NORMALS
from se_symbolic.syntax.parser import as_number
from se_symbolic.syntax.tex_parser import Scope


class Meanings:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        quantities = set(vocabulary.quantities.values())
        self.quantity_names = {n for n, e in vocabulary.names.items() if {e, e**2} & quantities}
        self.parameters = {
            e for n, e in vocabulary.names.items() if e.is_Symbol and n not in self.quantity_names
        } - vocabulary.random
        formulas = {name for name, meaning in vocabulary.names.items() if not meaning.is_Symbol}
        self.scope = Scope(
            dict(vocabulary.names),
            dict(vocabulary.functions),
            self.quantity_names | formulas,
            self.mean,
            self.normal,
        )
        # Each normal variable of the text, and the model's variables under the name that it took.
        self.normals: dict[sp.Dummy, set[sp.Symbol]] = {}
        self.uses: dict[str, set[str]] = {}  # the names behind each definition
        self.doubts: dict[str, str] = {}  # names that may not mean what we take them to

    def random(self, expr: sp.Expr) -> set[sp.Symbol]:
        return self.vocabulary.written_out(expr).free_symbols & {
            *self.vocabulary.random,
            *self.normals,
        }

    def is_fixed(self, name: str) -> bool:
        """Whether the model's meaning of it stays, whatever the text says."""
        return name in self.vocabulary.names and not self.random(self.vocabulary.names[name])

    def claimed(self, left: sp.Expr) -> str | None:
        """The name of a claim with this left side, if that can be one."""
        names = [n for n, q in self.vocabulary.quantities.items() if q in (left, left**2)]
        if names or left.atoms(Expect):
            return names[0] if names else MEAN
        return RELATION if self.has_quantity(left) and not self.random(left) else None

    def has_quantity(self, expr: sp.Expr) -> bool:
        return expr.has(*sp.Tuple(*self.vocabulary.quantities.values()).free_symbols)

    def behind(self, names: Iterable[str]) -> set[str]:
        return {used for name in names for used in (name, *self.uses.get(name, ()))}

    def certain(self, expr: sp.Expr) -> sp.Expr:
        for variable in sorted(self.random(expr), key=str):
            raise InputError(f"{variable.name} is random, so it may stand only inside E(...).")
        return expr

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
        present = self.random(integrand)
        if named and (others := present - self.random(sp.Tuple(*named))):
            names = ", ".join(sorted(variable.name for variable in others))
            raise InputError(f"The subscript of E leaves out {names}. Average over all at once.")
        own = [variable for variable in self.normals if variable in present]
        for variable in own:
            if self.normals[variable] & present:
                raise InputError(
                    f"Ambiguous: the text gives {variable.name} a law of its own, and another "
                    f"variable in this mean is tied to the model's {variable.name}."
                )
        free = [variable for variable in NORMALS if variable not in present]
        if len(own) > len(free):
            raise InputError(f"A mean may be over {len(NORMALS)} normal variables at most.")
        return Expect(integrand.xreplace(dict(zip(own, free, strict=False))))

    def normal(self, name: str, mean: sp.Expr, variance: sp.Expr) -> sp.Expr:
        """The model's variable if it has this law already, and else an independent one."""
        old = self.vocabulary.names.get(name, sp.S.Zero)
        tied = self.random(old)
        slopes = [old.diff(variable) for variable in tied]
        if tied and tied <= set(NORMALS) and not self.random(sp.Tuple(*slopes)):
            centre = old.xreplace(dict.fromkeys(tied, sp.S.Zero))
            if centre == mean and sp.expand(sum(s**2 for s in slopes) - variance) == 0:
                return old
        variable = sp.Dummy(name, real=True)
        self.normals[variable] = tied
        return mean + sp.sqrt(variance) * variable

    def define(self, name: str, value: sp.Expr, used: Iterable[str] = ()) -> None:
        if self.is_fixed(name):
            if self.vocabulary.names[name] == value:
                return
            raise InputError(f"{name} has a meaning already. Use = to make a claim about it.")
        check_size(value)
        self._forget(name, used)
        self.scope.names[name] = value
        self.scope.timed.add(name)

    def define_function(
        self, name: str, arguments: Sequence[sp.Symbol], body: sp.Expr, used: Iterable[str]
    ) -> None:
        check_size(body)
        self._forget(name, used)
        self.scope.calls[name] = self._function(name, arguments, body)

    def _function(
        self, name: str, arguments: Sequence[sp.Symbol], body: sp.Expr
    ) -> Callable[..., sp.Expr]:
        def call(*values: sp.Expr) -> sp.Expr:
            if len(values) != len(arguments):
                raise InputError(f"{name} was defined with {len(arguments)} argument(s).")
            if body.atoms(Expect) and self.random(sp.Tuple(*values)):
                raise InputError(f"{name} holds a mean, so its argument must not be random.")
            value = substitute(body, dict(zip(arguments, values, strict=True)))
            check_size(value)
            return value

        return call

    def withdraw(self, name: str, reason: str) -> None:
        """A later line must not be read with a meaning that the author has left."""
        if not self.is_fixed(name) and name not in self.vocabulary.functions:
            self._forget(name, ())
            self.scope.unknown[name] = reason

    def _forget(self, name: str, used: Iterable[str]) -> None:
        self.uses[name] = self.behind(used)
        self.scope.names.pop(name, None)
        self.scope.calls.pop(name, None)
        self.scope.unknown.pop(name, None)
        self.doubts.pop(name, None)
