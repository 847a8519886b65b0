import json
from types import SimpleNamespace

import mpmath
import pytest
from hypothesis import settings

from se_symbolic.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def precision():
    """For the expected values. Everything must leave it as it is."""
    with mpmath.workdps(45):
        yield
        assert mpmath.mp.dps == 45


@pytest.fixture
def command(capsys):
    def call(*args):
        status = main([str(arg) for arg in args])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err, json=lambda: json.loads(out))

    return call
