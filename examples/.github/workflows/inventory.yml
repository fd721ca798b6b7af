---
# Checks a lab's inventory on each push. docs/inventory-ci.md in gpulab.core describes the variables and the secret.
name: Inventory

"on": [push, workflow_dispatch]

permissions:
  contents: read

env:
  ANSIBLE_INVENTORY: inventory.yml
  ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED: "true"
  ANSIBLE_CALLBACK_RESULT_FORMAT: yaml

jobs:
  check:
    runs-on: ${{ vars.GPULAB_RUNNER || 'ubuntu-latest' }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Install Ansible
        run: |
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install 'ansible-core>=2.19' yamllint
          echo "$RUNNER_TEMP/venv/bin" >>"$GITHUB_PATH"

      - name: Install gpulab.core
        env:
          SOURCE: ${{ vars.GPULAB_COLLECTION }}
        run: |
          export ANSIBLE_COLLECTIONS_PATH="$RUNNER_TEMP/collections"
          ansible-galaxy collection install "${SOURCE:?Set the repository variable GPULAB_COLLECTION.}"
          echo "ANSIBLE_COLLECTIONS_PATH=$ANSIBLE_COLLECTIONS_PATH" >>"$GITHUB_ENV"

      - name: Hand over the vault's password, if there is one
        env:
          PASSWORD: ${{ secrets.ANSIBLE_VAULT_PASSWORD }}
        run: |
          [ -n "$PASSWORD" ] || exit 0
          umask 077
          printf '%s\n' "$PASSWORD" >"$RUNNER_TEMP/vault"
          echo "ANSIBLE_VAULT_PASSWORD_FILE=$RUNNER_TEMP/vault" >>"$GITHUB_ENV"

      - name: Lint the YAML
        run: yamllint --no-warnings --config-data relaxed .

      - name: Check the inventory
        run: ansible-playbook gpulab.core.validate

      - name: Preview the changes on the servers
        if: vars.GPULAB_RUNNER != ''
        run: ansible-playbook gpulab.core.apply --check --diff
