---
lab_users:
  vision-group:
    ssh_keys:
      - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIB84VU75zxjejdAdxtxToLRnpeJ/s0il5Q8q71fDiiu/ example
lab_containers:
  - {name: mankind, image: gpulab-test/debian, owner: vision-group, gpus: 1, keep_versions: 1}
