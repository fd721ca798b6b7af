# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: etcd_plan
short_description: (Internal) Decide what the etcd role does on each host
description:
  - Serves the role P(gpulab.core.etcd#role).
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.internal
options:
  _input:
    description: The result of M(gpulab.core.etcd_survey) for each host that answered.
    type: dict
    required: true
  lab:
    description: The hosts, the ports and the wishes that bear on membership.
    type: dict
    required: true
  settings:
    description: The role's other variables.
    type: dict
    required: true
"""

EXAMPLES = r"""
plan: "{{ surveys | gpulab.core.etcd_plan(lab=lab, settings=settings) }}"
"""

RETURN = r"""
_value:
  description: The plan, or only the key C(error) with the reason why there is none.
  type: dict
"""

import uuid
from datetime import datetime, timezone
from typing import Any

from ..module_utils._etcd_role.membership import Lab
from ..module_utils._etcd_role.model import Lineage, Survey
from ..module_utils._model.errors import LabError
from ..plugin_utils._etcd_plan import Settings, make_plan


def etcd_plan(surveys: dict[str, Any], lab: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    now = datetime.now(timezone.utc)
    parsed = {host: Survey.from_dict(raw) for host, raw in surveys.items()}
    try:
        whole = Lab(surveys=parsed, fresh=Lineage(uuid.uuid4().hex, int(now.timestamp())), **lab)
        return make_plan(whole, Settings(**settings), now)
    except LabError as error:
        return {"error": str(error)}


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"etcd_plan": etcd_plan}
