# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: etcd_authority
short_description: (Internal) Complete or create the certificate authority of the etcd role
description:
  - Serves the role P(gpulab.core.etcd#role).
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.internal
options:
  _input:
    description: The authority's certificate, or an empty string to create an authority.
    type: str
    required: true
  key:
    description: The key that belongs to that certificate.
    type: str
    required: true
"""

EXAMPLES = r"""
authority: "{{ '' | gpulab.core.etcd_authority(key='') }}"
"""

RETURN = r"""
_value:
  description: C(cert) and C(key), as PEM.
  type: dict
"""

from datetime import datetime, timezone
from typing import Any

from ..plugin_utils._etcd_certificates import new_authority


def etcd_authority(cert: str, key: str) -> dict[str, str]:
    if not cert:
        cert, key = new_authority(datetime.now(timezone.utc))
    return {"cert": cert, "key": key}


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"etcd_authority": etcd_authority}
