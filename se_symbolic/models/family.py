"""What a problem may say of one of the models."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import sympy as sp

from se_symbolic.expressions.complex import Field
from se_symbolic.models.potential import Potential
from se_symbolic.systems.system import System


class Family(NamedTuple):
    name: str
    build: Callable[..., System]  # of the facts, the field, and each key by name
    defaults: Mapping[str, object]  # every key; None where it must be given
    order: tuple[str, ...]  # keys and quantities; a key may use the quantities before it
    variables: Mapping[str, tuple[sp.Symbol, ...]]  # of each key that is a function
    potential: Callable[..., Potential | None] | None = None  # of the same, if Bayes-optimal
    fields: tuple[Field, ...] = tuple(Field)
