---
- name: Keep the package from starting its own etcd, which has no TLS
  ansible.builtin.file:
    src: /dev/null
    dest: /etc/systemd/system/etcd.service
    state: link
    follow: false
  when: __etcd_me.mask_default_unit

# On a bare host, check mode has neither package lists nor a downloaded archive to look at.
- name: Report what would be installed
  ansible.builtin.debug:
    msg: "{{ __etcd_me.packages + ([__etcd_me.programs] if __etcd_me.download_checksum else []) }}"
  changed_when: true
  when: ansible_check_mode

- name: Install packages with apt
  ansible.builtin.apt:
    name: "{{ __etcd_me.packages }}"
    install_recommends: false
    cache_valid_time: 3600
  when: not ansible_check_mode and __etcd_me.packages | length > 0 and __etcd_me.package_manager == 'apt-get'

- name: Install packages with dnf
  ansible.builtin.dnf:
    name: "{{ __etcd_me.packages }}"
  when: not ansible_check_mode and __etcd_me.packages | length > 0 and __etcd_me.package_manager == 'dnf'

- name: Install etcd's own release
  gpulab.core.etcd_release:
    url: "{{ etcd_download_url }}/v{{ etcd_version }}/etcd-v{{ etcd_version }}-linux-{{ __etcd_me.architecture }}.tar.gz"
    sha256: "{{ __etcd_me.download_checksum }}"
    directory: "{{ __etcd_me.programs }}"
  when: not ansible_check_mode and __etcd_me.download_checksum != ''
