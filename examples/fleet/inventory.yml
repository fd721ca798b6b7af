---
# Three servers that share one list of containers, in group_vars/gpu_hosts.yml.
gpu_hosts:
  hosts:
    lab1:
      ansible_host: lab1.example.org
    lab2:
      ansible_host: lab2.example.org
    lab3:
      ansible_host: lab3.example.org
