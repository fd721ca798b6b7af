"""Code and tests that several scenarios share."""

import pytest

pytest.register_assert_rewrite("shared.gpu_lab", "shared.keeping_files", "shared.operations")
