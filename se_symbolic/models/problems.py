"""From keys, whether of a call, a problem file or flags, to a `Model`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from se_symbolic import limits
from se_symbolic.errors import InputError, suggestion
from se_symbolic.expressions.binders import Binder
from se_symbolic.expressions.complex import Field
from se_symbolic.expressions.expectation import Expect
from se_symbolic.expressions.facts import Facts
from se_symbolic.expressions.implicit import Diff
from se_symbolic.expressions.symbols import rho, t
from se_symbolic.laws.channel_form import Channel
from se_symbolic.models.amp import AMP
from se_symbolic.models.channel_reading import with_noises
from se_symbolic.models.family import Family
from se_symbolic.models.gamp import GAMP
from se_symbolic.models.keys import KEYS_WITH_VALUES, read_setting, reserved_names
from se_symbolic.models.model import Model
from se_symbolic.models.oamp import OAMP
from se_symbolic.models.observed import OBSERVED
from se_symbolic.models.recursion import RECURSION
from se_symbolic.models.spiked import SPIKED
from se_symbolic.syntax.reader import Reader, read_field
from se_symbolic.systems.derivation import derived_formula
from se_symbolic.systems.lines import read_lines, reserved
from se_symbolic.systems.parameters import as_table, read_values, reserved_message
from se_symbolic.systems.scope import Scope
from se_symbolic.systems.system import Line, Quantity, System


def _no_lines(facts: object, field: Field) -> System:
    return System(())


CUSTOM = Family("custom", _no_lines, defaults={}, order=(), variables={})
FAMILIES = {f.name: f for f in (RECURSION, OBSERVED, AMP, OAMP, GAMP, SPIKED, CUSTOM)}
KEYS = tuple(dict.fromkeys(key for family in FAMILIES.values() for key in family.defaults))
COMMON_KEYS = (
    "model",
    "field",
    "equations",
    "steps",
    "start",
    "parameters",
    "assume",
    "notation",
    "potential",
)


def normal_keys(keys: Mapping[str, Any]) -> dict[str, Any]:
    normal = {key.strip().lower().replace("-", "_"): value for key, value in keys.items()}
    if len(normal) < len(keys):
        raise InputError("A key is given twice, in different spellings. Keep one.")
    return {key: value for key, value in normal.items() if value is not None}


def make_model(keys: Mapping[str, Any]) -> Model:
    keys = normal_keys(keys)
    family = family_of(keys)
    if (field := read_field(keys.get("field"))) not in family.fields:
        raise InputError(f"The model {family.name} has no {field.value} form. Leave field out.")
    reader = Reader(reserved_names(family, field), field)
    reader.open_to_assumptions |= KEYS_WITH_VALUES.keys()
    model = _built_in(family, keys, reader)
    base = model.system()[0]
    for name in {q.name for q in base.quantities.values()} & {s.name for s in model.parameters}:
        raise InputError(reserved_message(name))
    lines = _lines(model, base, keys, reader)
    state = base.then(*lines).state
    start = _start(state, keys.get("start", {}), reader, family, base.then(*lines))
    parts = [*[e for line in lines for e in line.parts], *start.values()]
    used = sp.Tuple(*parts).free_symbols
    own = {s for s in used if s.name not in reader.names}
    parameters = sorted({*model.parameters, *own}, key=str)
    values = {**model.values, **read_values(keys.get("parameters"), parameters, reader)}
    assumed = _assumed(keys, reader, model)
    known = {*parameters, *[line.symbol for line in lines if isinstance(line, Quantity)]}
    for name in sp.Tuple(*assumed).free_symbols - known:
        hint = suggestion(name.name, [s.name for s in known])
        raise InputError(f"assume: {name.name} is not a parameter of the problem. {hint}")
    notes = list(dict.fromkeys(reader.notes))
    if any(
        isinstance(part, sp.Basic) and part.has(t) for part in (*model.settings.values(), *parts)
    ):
        notes.append("t is the step: 0, 1, 2 and so on.")
    model = replace(
        model,
        parameters=tuple(parameters),
        values=values,
        assumed=assumed,
        lines=lines,
        start=start,
        steps=limits.whole_number("steps", keys.get("steps", 10), 0, limits.STEPS),
        given=keys,
        originals=reader.originals,
        notes=tuple(notes),
        symbols=keys.get("notation", {}),
        named_potential=_column(keys.get("potential"), base.then(*lines)),
    )
    model.system()  # which checks it
    if model.symbols:
        _ = model.notation  # and this its symbols
    return model


def _built_in(family: Family, keys: Mapping[str, Any], reader: Reader) -> Model:
    """The model as far as its family's own keys state it. Its names are what lines may use."""
    settings = {
        key: read_setting(family, key, keys.get(key, default), reader)
        for key, default in family.defaults.items()
    }
    if "channel" in settings:
        settings["channel"] = with_noises(settings["channel"], keys, reader)
    values = {name: value for name, value in _named(settings).items() if value.is_number}
    settings |= {name.name: name for name in values}  # formulas keep the symbol
    for key in family.order:  # each uses only those before it
        if isinstance(settings.get(key), sp.Basic):
            settings[key] = settings[key].xreplace(_named(settings))
    named = _named(settings)
    used = sp.Tuple(*[s for s in settings.values() if isinstance(s, sp.Basic)]).free_symbols
    parameters = tuple(s for s in used if s.name not in reader.names or s in named)
    given = as_table(keys.get("parameters") or {}, "parameters")
    mine = {name: value for name, value in given.items() if name in {s.name for s in parameters}}
    values |= read_values(mine, parameters, reader)
    taken = frozenset(s for s in parameters if s not in named)
    model = Model(family, settings, parameters, values, taken=taken, field=reader.field)
    if not parameters:
        return model
    assumed = [c for c in _assumed(keys, reader, model) if c.free_symbols <= used]
    return replace(model, assumed=tuple(assumed))


def _column(given: Any, system: System) -> str | None:
    name = None if given is None else str(given).strip()
    if name is not None and name not in system.column_names:
        raise InputError(
            f"potential: {name} is not a column. {suggestion(name, system.column_names)}"
        )
    if name not in (None, "potential") and "potential" in system.names:
        raise InputError("potential: another line has that name. Rename it, or name it here.")
    return name


def _named(settings: Mapping[str, Any]) -> dict[sp.Symbol, sp.Expr]:
    """What delta, noise and snr stand for in other keys and lines."""
    return {name: settings[key] for key, name in KEYS_WITH_VALUES.items() if key in settings}


def _assumed(keys: Mapping[str, Any], reader: Reader, model: Model) -> tuple[sp.Basic, ...]:
    given = [c.xreplace(_named(model.settings)) for c in reader.conditions(keys.get("assume", []))]
    return tuple(dict.fromkeys(given + reader.assumed))


def _lines(model: Model, base: System, keys: Mapping[str, Any], reader: Reader) -> tuple[Line, ...]:
    """Lines know the model's own names, and not those that only its keys reserve."""
    if "equations" not in keys and model.family is not CUSTOM:
        return ()
    parameters = {s.name: s for s in model.taken}
    named = {name.name: value for name, value in _named(model.settings).items()}
    reader.names = reserved(reader.field) | base.names | named | parameters
    reader.open_to_assumptions |= parameters.keys()
    noises = Channel.of(model.settings.get("channel", sp.S.Zero)).noises
    done = [name.name for name, _ in noises]
    lines = read_lines(keys.get("equations", []), reader, base.lines, done)
    reader.names = {name: value for name, value in reader.names.items() if name not in parameters}
    if model.family is CUSTOM and not any(isinstance(line, Quantity) for line in lines):
        raise InputError(
            "The model custom needs equations, and among them one for a number, such as "
            '--equation "v_next = E(tanh(sqrt(v)*W)**2)".'
        )
    if model.family is not CUSTOM and System(lines).state:
        name = System(lines).state[0].name
        raise InputError(
            f"equations: {name}_next would add to the state of {model.family.name}, where lines "
            "only add columns. derive --as-custom gives equations that you may change."
        )
    return lines


def with_changes(model: Model, changes: Mapping[str, Any]) -> Model:
    """The model made anew, with some of its keys changed."""
    return make_model(merged(model.given, changes)) if changes else model


def merged(keys: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """The changes win, entry by entry in a table. Equations are added."""
    keys, changes = normal_keys(keys), normal_keys(changes)
    for table in {"start", "parameters", "notation"} & keys.keys() & changes.keys():
        changes[table] = as_table(keys[table], table) | as_table(changes[table], table)
    if "equations" in keys.keys() & changes.keys():  # lines add to those that there are
        lists = [
            e if isinstance(e, list | tuple) else [e]
            for e in (keys["equations"], changes["equations"])
        ]
        changes["equations"] = [*lists[0], *lists[1]]
    return keys | changes


def family_of(keys: Mapping[str, Any]) -> Family:
    name = str(keys.get("model", "recursion")).strip().lower()
    if name not in FAMILIES:
        raise InputError(f"There is no model {name!r}. {suggestion(name, FAMILIES)}")
    if "model" not in keys and "equations" in keys and not keys.keys() & set(KEYS):
        return CUSTOM
    for key in keys.keys() - {*COMMON_KEYS, *FAMILIES[name].defaults}:
        if key not in KEYS:
            raise InputError(
                f"{key} is not a key of a problem. {suggestion(key, KEYS + COMMON_KEYS)}"
            )
        if FAMILIES[name] is CUSTOM:
            raise InputError(f"The model custom has no key {key}. Use --set, or parameters.")
        owners = " or ".join(family.name for family in FAMILIES.values() if key in family.defaults)
        raise InputError(f"The model {name} has no key {key}. Remove it, or choose {owners}.")
    return FAMILIES[name]


def _start(
    state: list[Quantity], given: Any, reader: Reader, family: Family, system: System
) -> dict[str, sp.Expr]:
    start, names = {}, [quantity.name for quantity in state]
    for name, value in as_table(given, "start").items():
        name = name if family is CUSTOM else name.lower()
        if name not in names:
            misplaced = name.lower() in KEYS + COMMON_KEYS
            hint = "In a file, put it above [start]." if misplaced else suggestion(name, names)
            raise InputError(f"start: {name} is not part of the state of {family.name}. {hint}")
        stated = expr = reader.expression(value, f"start {name}")
        means = stated.atoms(Expect)
        if means:  # such as E(X**2), where that has no closed form
            expr = derived_formula(Scope.of(system.lines).written_out(stated), Facts()).expr
        start[name] = expr
        for other in expr.free_symbols - {rho}:
            if other.name in reader.names:
                raise InputError(f"start: {reserved_message(other.name)}")
        if stated.xreplace({mean: sp.Dummy() for mean in means}).has(Binder, AppliedUndef, Diff):
            raise InputError(f"start {name} must be a plain formula in the parameters.")
    for quantity in state:
        if quantity.name not in start and quantity.formula is sp.nan:
            raise InputError(
                f"{quantity.name} has no start, and the line for {quantity.name}_next makes it "
                f"part of the state. Give it with --start {quantity.name}=VALUE, or under start."
            )
    return start
