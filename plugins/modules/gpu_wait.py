#!/usr/bin/python
# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_wait
short_description: Wait for a task of this collection that runs under async, and show its progress
description:
  - Prints what the host is working on at each interval, and then returns that task's own result.
options:
  job:
    description: The registered result of a task with C(async) and a C(poll) of 0.
    type: dict
    required: true
  interval:
    description: Seconds between lines of progress.
    type: float
    default: 5
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
"""

EXAMPLES = r"""
- name: Start a snapshot
  gpulab.core.gpu_snapshot:
    container: mankind
    name: nightly
  async: 3600
  poll: 0
  register: job

- name: Wait for it
  gpulab.core.gpu_wait:
    job: "{{ job }}"
"""

RETURN = r"""
# The result of the task that was waited for.
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._ansible.waiting import WAIT, look


def main() -> None:
    module = AnsibleModule(WAIT)
    module.exit_json(**look(**module.params))


if __name__ == "__main__":
    main()
