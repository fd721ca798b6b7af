#!/bin/sh
# Does at native speed what would take minutes under emulation. Runs inside a guest's root before its first boot.
set -eu

python3 -m venv /opt/gpulab/venv
/opt/gpulab/venv/bin/pip install --quiet --no-index --find-links /mnt --requirement /mnt/requirements.txt
cp /mnt/requirements.txt /opt/gpulab/venv/ # The gpu_host role's mark of a finished install.

ansible=/opt/rig/python/ansible
plugins=/opt/rig/python/ansible_collections/gpulab/core/plugins
# A file that does not compile is reported by the test that needs it.
python3 -m compileall -qq /opt/rig/python /etc/python3* || true
python3 /etc/python3.*/sitecustomize.py "$ansible/module_utils" "$ansible/modules" "$plugins"
