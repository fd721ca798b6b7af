---
# Change a number of gpus and apply again. The container keeps its files, its ports and its hostname.
lab_containers:
  - name: mankind
    owner: vision-group
    gpus: 1
    volumes:
      - "data:/root/data"
    ports:
      - 8888
    env:
      HF_HOME: /root/data/models

  - name: speech
    gpus: 2
    memory: 8G

  - name: notes
    gpus: 0

lab_volumes:
  - name: data
    owner: vision-group
