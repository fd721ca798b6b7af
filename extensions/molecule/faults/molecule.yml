---
# Runs that meet a fault at each step, runs that race, and what an admin or a wiped etcd can do.
ansible:
  playbooks:
    converge: ../shared/apply.yml
