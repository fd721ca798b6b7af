---
namespace: gpulab
name: core
version: 1.0.0
readme: README.md
authors:
  - gpulab.core contributors
description: A container for each member of a lab on shared GPU servers, whose GPUs change in a second without losing a file.
license:
  - GPL-3.0-or-later
tags:
  - infrastructure
  - linux
  - docker
  - gpu
  - nvidia
repository: https://example.org/gpulab/core
dependencies: {}
build_ignore:
  - .*
  - "*.tar.gz"
  - "*/.lab-ssh"
  - "*lab-status.html"
  - Makefile
  - extensions
  - pyproject.toml
  - requirements-*.txt
  - tests
  - tools
