#!/usr/bin/python
# Copyright: gpulab.core contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_image
short_description: Save a container as an image
description:
  - The image has the container's files and its base image's configuration. It has no volumes, driver leftovers, SSH
    host keys, managed login keys, C(env) or C(secret_env).
  - Files that the user wrote are all in it, private keys and tokens too.
  - Nothing changes while the image has the files that the container has.
options:
  container:
    description: The container.
    type: str
    required: true
  name:
    description: The image's name and tag.
    type: str
    required: true
  force:
    description: Replace a tag that names other files.
    type: bool
    default: false
version_added: 1.0.0
author: gpulab.core contributors (!UNKNOWN)
extends_documentation_fragment:
  - gpulab.core.lab
  - gpulab.core.lab.attributes
"""

EXAMPLES = r"""
- name: Share an environment with the lab
  gpulab.core.gpu_image:
    container: mankind
    name: lab/torch:2.5
"""

RETURN = r"""
image:
  description: The image.
  returned: success
  type: dict
  contains:
    name: {description: Its name and tag., type: str}
    id: {description: Its ID. Null if check mode would make it., type: str}
"""

from ..module_utils._ansible.keeping import IMAGE, image
from ..module_utils._ansible.module import LabModule


def main() -> None:
    LabModule(IMAGE).serve(image)


if __name__ == "__main__":
    main()
