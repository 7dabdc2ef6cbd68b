"""toolnexus's own `compose_soul`, which `make test` installs apart, as it pins an older mcp."""

import sys
from pathlib import Path
from types import ModuleType

import pytest


def toolnexus_compose_soul(folder):
    if "toolnexus" not in sys.modules:
        installed = Path(sys.prefix) / "reference" / "toolnexus"
        if not installed.is_dir():
            pytest.skip("toolnexus is not installed. `make test` installs it.")
        # Its modules are loaded without the two that import that mcp.
        package = sys.modules["toolnexus"] = ModuleType("toolnexus")
        package.__path__ = [str(installed)]
        toolkit = sys.modules["toolnexus.toolkit"] = ModuleType("toolkit")
        toolkit.Toolkit = toolkit.create_toolkit = None
    from toolnexus.agents import compose_soul

    return compose_soul(folder)
