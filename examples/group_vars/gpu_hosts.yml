---
# For every container that does not say otherwise. `make run` sets example_image to an image that its sandbox has.
lab_defaults:
  image: "{{ example_image | default('nvidia/cuda:12.4.1-devel-ubuntu22.04') }}"

# A container's owner logs in with these keys. Nobody has the private half of this one: put your own in its place.
lab_users:
  vision-group:
    ssh_keys:
      - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIB84VU75zxjejdAdxtxToLRnpeJ/s0il5Q8q71fDiiu/ example
