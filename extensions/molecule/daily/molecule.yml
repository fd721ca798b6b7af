---
# Logins, commands, kept versions, saved images, adoption, and the examples in the docs.
ansible:
  playbooks:
    converge: ../shared/apply.yml
