# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: etcd_certificate
short_description: (Internal) Sign a host's public key for the etcd role
description:
  - Serves the role P(gpulab.core.etcd#role).
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.internal
options:
  _input:
    description: The host's public key, as PEM.
    type: str
    required: true
  host:
    description: The host's name.
    type: str
    required: true
  address:
    description: The IP address for which the certificate is valid.
    type: str
    required: true
  authority:
    description: The result of P(gpulab.core.etcd_authority#filter).
    type: dict
    required: true
  days:
    description: How long the certificate is valid.
    type: int
    required: true
"""

EXAMPLES = r"""
certificate: "{{ public_key | gpulab.core.etcd_certificate(host='lab1', address='192.0.2.1', authority=ca, days=30) }}"
"""

RETURN = r"""
_value:
  description: The certificate, as PEM.
  type: str
"""

from datetime import datetime, timezone
from typing import Any

from ..plugin_utils._etcd_certificates import issue


def etcd_certificate(public_key: str, host: str, address: str, authority: dict[str, str], days: int) -> str:
    now = datetime.now(timezone.utc)
    return issue(public_key, str(host), address, authority["cert"], authority["key"], days, now)


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"etcd_certificate": etcd_certificate}
