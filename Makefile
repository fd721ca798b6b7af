# `make help` lists the targets. docs/testing.md has the details.

# The test hosts need namespaces and mounts.
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo)
VM_SCENARIOS := $(notdir $(wildcard extensions/molecule/vm_*))
export INVENTORY
MAKEFLAGS += --no-print-directory

.PHONY: help setup run down test test-faults test-vm checks lint unit scenarios bench docs

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-10s %s\n", $$1, $$2 }' Makefile

setup: ## Install the missing system packages (needs root) and .venv, or with CORE=2.22 CORE_PYTHON=python3.14 another
	@tools/setup --choose "$(CORE)" "$(CORE_PYTHON)"

run: ## Apply examples/ to a local test host (needs root), or with INVENTORY=FILE that inventory to real servers
ifeq ($(INVENTORY),)
	@echo "The test host needs root. It is kept in /var/lib/gpulab-rigs, and what it is built from in /var/cache/gpulab-rigs."
	@tools/setup
	@$(AS_ROOT) tools/run $(ARGS)
else
	@tools/run $(ARGS)
endif

down: ## Remove the test host of `make run`
	@$(AS_ROOT) tests/sandbox/sandbox down .sandbox
	@$(AS_ROOT) rm -rf .sandbox

# The checks fill the time in which the scenarios wait.
test: setup ## Run the linters, types, sanity, unit tests and Molecule scenarios (needs root)
	@$(MAKE) --keep-going --jobs=2 scenarios checks

checks: setup
	@nice $(MAKE) --keep-going --jobs=1 unit lint

lint: setup ## Run ruff, mypy, ansible-lint, the reference's lint and ansible-test sanity
	@tools/lint

docs: setup ## Build the reference of the modules and roles in .reference/
	@tools/docs build

unit: setup ## Run the unit tests
	@.venv/bin/pytest --quiet $(ARGS) </dev/null

scenarios: setup ## Run the default Molecule scenarios, or SCENARIOS="NAME ..." (needs root)
	@$(AS_ROOT) env GPULAB_HOST_PYTHON="$(HOST_PYTHON)" tools/scenarios $(SCENARIOS)

test-faults: setup ## Run every fault at every step, where `make test` runs a seeded sample (needs root)
	@$(AS_ROOT) env GPULAB_FAULTS=all tools/scenarios faults vm_faults

test-vm: setup ## Run every scenario that uses a virtual machine (needs root)
	@$(AS_ROOT) tools/scenarios $(VM_SCENARIOS)

bench: setup ## Measure our speed and the peers' in one run, or only the parts in ARGS (needs root)
	@$(AS_ROOT) .venv/bin/python -m tests.benchmarks $(ARGS)
