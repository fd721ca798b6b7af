---
# The entry point `restore` overrides these two.
__etcd_restore_on: ""
__etcd_snapshot: none

__etcd_me: "{{ __etcd_plan.hosts[inventory_hostname] }}"

__etcd_playing_surveys: "{{ ansible_play_batch | map('extract', hostvars, ['__etcd_surveyed', 'survey']) }}"
__etcd_outside_answers: "{{ __etcd_outside.results | default([]) | selectattr('survey', 'defined') }}"

# Hosts outside the play are left in peace while one inside it sees a quorum and can sign certificates.
__etcd_must_ask_outside: >-
  {{ __etcd_restore_on != '' or __etcd_playing_surveys | selectattr('well_informed') | length == 0 }}
