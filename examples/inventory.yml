---
# Your servers. Each needs SSH, sudo, Python 3.9 or later, and the NVIDIA driver if it has cards.
# What runs on lab1 is declared in host_vars/lab1.yml.
gpu_hosts:
  hosts:
    lab1:
      ansible_host: lab1.example.org
