---
# Two servers on a routed RoCE fabric. docs/rdma.md runs a training job on them.
gpu_hosts:
  hosts:
    lab1:
      ansible_host: lab1.example.org
    lab2:
      ansible_host: lab2.example.org
