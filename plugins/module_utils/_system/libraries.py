"""Third-party libraries, from the virtual environment that the gpu_host role makes."""

from __future__ import annotations

import importlib
import sys
from pathlib import Path
from typing import Any

from .._model.errors import LabError

_PYTHON = f"python{sys.version_info[0]}.{sys.version_info[1]}"
_SITE_PACKAGES = Path("/opt/gpulab/venv/lib") / _PYTHON / "site-packages"


def library(name: str) -> Any:
    if _SITE_PACKAGES.is_dir() and str(_SITE_PACKAGES) not in sys.path:
        sys.path.insert(0, str(_SITE_PACKAGES))
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise LabError(
            f"The Python library {name} cannot be imported by {sys.executable} ({error}). "
            "Run the playbook gpulab.core.provision, which installs it, with the same Python."
        ) from error
