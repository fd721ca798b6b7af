---
# What the controller needs. The libraries of the modules go on the hosts, where the role gpu_host installs them.
version: 1
dependencies:
  python: meta/ee-requirements.txt
  system: meta/ee-bindep.txt
