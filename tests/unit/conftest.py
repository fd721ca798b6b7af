"""Makes the checkout importable as `ansible_collections.gpulab.core`, and keeps Hypothesis repeatable."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path

from hypothesis import HealthCheck, settings

CHECKOUT = Path(__file__).resolve().parents[2]


def _register_package(name: str, *directories: Path) -> None:
    spec = ModuleSpec(name, loader=None, is_package=True)
    spec.submodule_search_locations = [str(directory) for directory in directories]
    sys.modules[name] = module_from_spec(spec)
    parent, _dot, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, sys.modules[name])


_register_package("ansible_collections")
_register_package("ansible_collections.gpulab")
_register_package("ansible_collections.gpulab.core", CHECKOUT)

settings.register_profile("thorough", max_examples=2000, deadline=None, suppress_health_check=list(HealthCheck))
settings.register_profile("quick", settings.get_profile("thorough"), max_examples=60, derandomize=True, database=None)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))
