"""A symbolic-numeric calculator for the state evolution of approximate message passing."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from se_symbolic.api import *  # noqa: F403


def __getattr__(name: str) -> Any:
    """The public names load on first use, so that `--help` does not wait for SymPy."""
    if name == "__version__":
        return import_module("importlib.metadata").version("se-symbolic")
    is_loaded = "api" in globals()  # which spares each later use a search of the disk
    if (
        is_loaded
        or name == "__all__"
        or not (name.startswith("_") or find_spec(f"{__name__}.{name}"))
    ):
        api = import_module("se_symbolic.api")
        if name in ("__all__", *api.__all__):
            return getattr(api, name)
        if name in api.FUNCTIONS:  # so that a new named function needs no entry here
            return api.FUNCTIONS[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__getattr__("__all__"))
