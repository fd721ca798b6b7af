---
- name: Decide what each host does
  ansible.builtin.import_tasks: plan.yml

- name: Install etcd and openssl
  ansible.builtin.include_tasks: install.yml
  when: __etcd_me.packages | length > 0 or __etcd_me.download_checksum != ''

- name: Prepare to sign certificates
  ansible.builtin.include_tasks: authority.yml
  when: __etcd_plan.needs_authority

- name: Install certificates, units and commands
  gpulab.core.etcd_service:
    state_dir: "{{ etcd_state_dir }}"
    ca_cert: "{{ (__etcd_authority.cert if __etcd_plan.needs_authority else __etcd_plan.ca_cert) or omit }}"
    ca_key: "{{ __etcd_authority.key if __etcd_me.needs_ca_key else omit }}"
    certificate: >-
      {{ __etcd_key.public_key | gpulab.core.etcd_certificate(
           host=inventory_hostname, address=__etcd_me.address, authority=__etcd_authority, days=etcd_certificate_days | int)
         if __etcd_me.needs_certificate and __etcd_key.public_key else omit }}
    unit: "{{ lookup('ansible.builtin.template', 'etcd.service.j2') if __etcd_me.action != 'client' else omit }}"
    start: "{{ __etcd_me.action == 'keep' }}"
    commands: "{{ __etcd_commands if __etcd_me.keeper else omit }}"
    snapshots: "{{ __etcd_snapshots if __etcd_me.keeper else omit }}"
  vars:
    __etcd_commands:
      gpulab-etcdctl: "{{ lookup('ansible.builtin.template', 'etcdctl.sh.j2') }}"
      gpulab-etcd-snapshot: "{{ lookup('ansible.builtin.template', 'snapshot.sh.j2') }}"
    __etcd_snapshots:
      service: "{{ lookup('ansible.builtin.file', 'snapshot.service', rstrip=false) }}"
      timer: "{{ lookup('ansible.builtin.template', 'snapshot.timer.j2') }}"
      schedule: "{{ etcd_snapshot_schedule }}"
  register: __etcd_service

- name: Start the first member
  gpulab.core.etcd_member: &member
    host: "{{ __etcd_me }}"
    lineage: "{{ __etcd_plan.lineage }}"
    endpoints: "{{ __etcd_plan.endpoints }}"
    remove: "{{ __etcd_plan.remove }}"
    restart: "{{ __etcd_service.restart }}"
    snapshot: "{{ __etcd_snapshot }}"
    snapshot_dir: "{{ etcd_snapshot_dir }}"
    state_dir: "{{ etcd_state_dir }}"
    timeout: "{{ etcd_timeout }}"
  when: __etcd_me.action == 'found'

- name: Stop if there is no first member
  ansible.builtin.fail:
    msg: etcd did not start on {{ __etcd_plan.founder }}, so this host's etcd was left as it is. See that host's error.
  when: __etcd_plan.founder != '' and __etcd_plan.founder not in ansible_play_hosts

- name: Join members, one at a time
  gpulab.core.etcd_member: *member
  throttle: 1
  when: __etcd_me.action == 'join'

- name: Restart and retire members, one at a time
  gpulab.core.etcd_member: *member
  throttle: 1
  when: __etcd_me.action in ['keep', 'client'] and (__etcd_me.unsettled or __etcd_service.restart)

- name: Tell the host where etcd is
  gpulab.core.etcd_client:
    host: "{{ __etcd_me }}"
    lineage: "{{ __etcd_plan.lineage }}"
    endpoints: "{{ __etcd_plan.endpoints }}"
    members_change: "{{ __etcd_me.members_change }}"
    timeout: "{{ etcd_timeout }}"
