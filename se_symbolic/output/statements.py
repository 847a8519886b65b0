"""The lines of a system, as a user would type them."""

from se_symbolic.expressions.expectation import Expect
from se_symbolic.syntax.text import text
from se_symbolic.systems.system import Function, Line, Quantity, Role, Variable


def statements(line: Line) -> list[str]:
    if isinstance(line, Function):
        is_written = line.stable and not line.stable.expr.has(Expect)  # an integral has no text
        definition = line.stable if line.stable and is_written else line.definition
        return [f"{line.name}({', '.join(map(text, line.variables))}) = {text(definition.expr)}"]
    if isinstance(line, Variable):
        is_law = line.formula is None
        return [
            f"{line.name} ~ {text(line.law)}" if is_law else f"{line.name} = {text(line.formula)}"
        ]
    if line.role in (Role.STATE, Role.CARRIED, Role.HIDDEN):
        return []
    return [f"{line.name} = {text(line.formula)}{_remark(line)}"]


def _remark(quantity: Quantity) -> str:
    """Where a formula rests on an identity, what it stands for, in case that is to be changed."""
    same = quantity.meaning is None or quantity.meaning == quantity.formula
    return "" if same else f"  # {text(quantity.meaning)}"
