---
# The same container on each host. With all the GPUs, it gets one VF of every PF.
lab_containers:
  - name: trainer
    image: pytorch/pytorch:2.7.1-cuda12.8-cudnn9-devel
    gpus: all
    rdma: true
    ssh_keys:
      # Nobody has the private half of this key: put your own in its place.
      - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIB84VU75zxjejdAdxtxToLRnpeJ/s0il5Q8q71fDiiu/ example
