---
# Shared by every scenario. A scenario's own molecule.yml only chooses its rig:
#
#   ansible:
#     env:
#       GPULAB_RIG: tests/vm/vm                        # default: tests/sandbox/sandbox
#       GPULAB_UP: --hosts 3 --bare --suite trixie     # default: one provisioned host
prerun: false

dependency:
  enabled: false

ansible:
  env:
    GPULAB_RIG: tests/sandbox/sandbox
    GPULAB_UP: ""
    GPULAB_SANDBOX: ${MOLECULE_EPHEMERAL_DIRECTORY}/rig
    ANSIBLE_CONFIG: ${MOLECULE_EPHEMERAL_DIRECTORY}/rig/ansible.cfg
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_EPHEMERAL_DIRECTORY}/rig/inventory.yml
  playbooks:
    create: ../shared/create.yml
    destroy: ../shared/destroy.yml

# This verifier runs pytest on the scenario's tests/. They use the `rig` fixture, so Testinfra's own options are off.
verifier:
  name: testinfra
  options:
    connection: false
    ansible-inventory: false
    durations: "5"
    v: true

scenario:
  create_sequence: [create]
  converge_sequence: [create, converge]
  destroy_sequence: [destroy]
  test_sequence: [create, converge, idempotence, verify, destroy]
