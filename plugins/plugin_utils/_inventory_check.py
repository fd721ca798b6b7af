"""What can be found wrong with one host's variables without asking the host. Pure."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..module_utils._ansible.declaring import DECLARATION, Declaration
from ..module_utils._model.errors import InvalidInput
from ..module_utils._provision.report import Report
from ..module_utils._provision.sriov_plan import parse_pfs

_SLIP = 0.9  # How alike two names are if one is a slip for the other: about one letter in ten differs.


def misspelt(names: Iterable[str], known: Collection[str]) -> list[str]:
    """An inventory may have variables of its own, so only a near miss of one of ours counts."""
    return [
        f"{name} is not a variable of gpulab.core. Did you mean {close}? If it is your own, rename it."
        for name in sorted(set(names) - set(known))
        for close in difflib.get_close_matches(name, known, n=1, cutoff=_SLIP)
    ]


def mistyped(values: Mapping[str, Any], options: Mapping[str, Any]) -> list[str]:
    """What the roles' own argument specs would refuse."""
    return list(ArgumentSpecValidator(options).validate(values, validate_role_argument_spec=True).error_messages)


def misdeclared(values: Mapping[str, Any], hosts: Collection[str]) -> list[str]:
    """What the role lab would refuse on any host. `hosts` are the names that a container of the fleet may ask for."""
    try:
        declaration = Declaration.parse({name: values.get(f"lab_{name}") for name in DECLARATION})
        declaration.roster_for("", placement={})
    except InvalidInput as error:
        return list(error.problems)
    return [
        f"container {name}: its host {host} is not in gpu_hosts. Name one of {', '.join(hosts)}."
        for name, host in declaration.fleet.pins.items()
        if host not in hosts
    ]


def miswired(values: Mapping[str, Any]) -> list[str]:
    """What the role sriov would refuse in the declaration of this host's network cards."""
    report = Report()
    parse_pfs(values["sriov_pfs"] or [], report)
    return report.problems
