---
argument_specs:
  main:
    short_description: Make SR-IOV virtual functions for RDMA in containers
    description:
      - Creates the virtual functions (VFs) of each declared card now and at every boot, and gives Docker the runtime
        that attaches them. Docker is not restarted.
      - A host with no declared card is left alone.
    options: &options
      sriov_pfs:
        description:
          - A list of physical functions (PFs). Set it in the inventory, where it is compared with the other hosts'.
          - Each has C(name) (its interface), C(vfs) (how many), C(subnet) and C(addresses) (a range such as
            C(10.1.0.16-10.1.0.31)).
          - It may have C(mtu) (1500), C(vlan), C(gateway), C(routes) (a list of networks behind the gateway) and
            C(soft_roce) (RDMA in software, for a card that has none).
        type: raw
        default: []
      sriov_netns_mode:
        description:
          - With C(exclusive), a container sees only its own RDMA devices. With C(shared) it sees all, and can open only
            its own. C(keep) leaves the kernel's setting.
        type: str
        choices: [keep, shared, exclusive]
        default: keep
  preflight:
    short_description: List what the role would refuse, and change nothing
    description:
      - Registers C(sriov_preflight), whose C(problems) are the host's unmet needs.
    options: *options
