---
gpu_host_reclaim_notice: 1s
gpu_host_webhook_url: http://127.0.0.1:8099/hook

lab_defaults:
  image: gpulab-test/busybox
lab_users:
  <script>:
    max_gpus: 6
lab_fleet_volumes:
  - name: corpus
lab_fleet_containers:
  - {name: a1, gpus: 1, owner: 'a"b', expires: 2999-01-31}
  - {name: a2, gpus: 2, volumes: ["corpus:/corpus"]}
  - {name: a4, gpus: 4, owner: <script>}
  - {name: a0, volumes: ["corpus:/corpus:ro"]}
  - {name: b1, gpus: 1, expires: 2999-01-31 12:00:00}
  - {name: b2, gpus: 2, gpu_model: v100}
  - {name: b4, gpus: 4, ports: [80]}
  - {name: b0}
  - {name: c1, gpus: 1, host: lab2}
  - {name: c0}
  - {name: d1, gpus: 1, idle_timeout: 2w}
  - {name: d0, state: stopped}
