"""What `ansible-galaxy collection build` packs, and what the collection says of itself."""

import ast
import re
import sys
import tarfile
from pathlib import Path

import pytest
import yaml

CHECKOUT = Path(__file__).resolve().parents[3]


@pytest.fixture(scope="module")
def packed(tarball):
    with tarfile.open(tarball) as archive:
        return {member.name for member in archive if member.isfile()}


def test_it_holds_the_whole_product(packed):
    sources = [path for part in ("meta", "playbooks", "plugins", "roles") for path in (CHECKOUT / part).rglob("*")]
    product = {
        str(path.relative_to(CHECKOUT)) for path in sources if path.is_file() and "__pycache__" not in path.parts
    }
    assert {*product, "README.md", "COPYING", "examples/.github/workflows/inventory.yml"} - packed == set()


def test_it_holds_nothing_of_development_or_of_a_run(packed):
    unwanted = r"^(\.|tests/|tools/|extensions/|Makefile|pyproject|requirements)|__pycache__|lab-ssh|lab-status"
    assert [name for name in packed if re.search(unwanted, name)] == []


def test_an_execution_environment_gets_the_libraries_that_the_plugins_import(packed):
    """Those on the controller, that is. The role gpu_host sees to the libraries of the modules."""
    files = yaml.safe_load((CHECKOUT / "meta/execution-environment.yml").read_text())["dependencies"]
    assert set(files.values()) <= packed
    controller = [path for path in CHECKOUT.glob("plugins/*/*.py") if path.parent.name != "modules"]
    nodes = [node for path in controller for node in ast.walk(ast.parse(path.read_text()))]
    imported = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    imported += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    libraries = {name.partition(".")[0] for name in imported} - sys.stdlib_module_names - {"ansible"}
    assert libraries == set(re.findall(r"^[\w-]+", (CHECKOUT / files["python"]).read_text(), re.MULTILINE))
