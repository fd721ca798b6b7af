---
# Runs that are killed or cut off at each step, runs that race, and an etcd that is wiped.
ansible:
  playbooks:
    converge: ../shared/apply.yml
