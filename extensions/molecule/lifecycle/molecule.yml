---
# The main job: containers, their GPUs and their files, on overlay2.
ansible:
  playbooks:
    converge: ../shared/apply.yml
