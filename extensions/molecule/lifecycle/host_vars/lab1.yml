---
lab_defaults:
  image: gpulab-test/busybox
lab_volumes:
  - name: data
lab_containers:
  - name: mankind
    gpus: 1
    volumes: ["data:/root/data", "/usr/share/doc:/sets:ro"]
    ports: [22, 53/udp, "41000:6006"]
    env: {USER_ID: 7}
    secret_env: {TOKEN: not-to-be-seen}
    cpus: 0.5
    memory: 1.5 gb
  - {name: frozen, gpus: "2", state: paused}
  - {name: resting, gpus: all, state: stopped}
  - {name: gone, state: absent}
