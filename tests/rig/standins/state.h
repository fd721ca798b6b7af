/* The stand-in cards, as the fake-gpu command last wrote them. */
#ifndef STATE_H
#define STATE_H

#include <stdbool.h>

#define HOST_STATE "/var/lib/fake-gpu"
/* Under /dev, so that a container's own disk gets nothing that the real hook would not leave there. */
#define CONTAINER_STATE "/dev/.fake-gpu"

enum { MAX_CARDS = 28, MAX_NVLINKS = 36, MAX_PROCESSES = 64, NVSWITCH = -1 };

struct card {
    char uuid[48], name[96];
    unsigned minor, bus, numa_node, memory_mib, watts, utilization, lost, unsupported, mig;
    int nvlink_count, nvlinks[MAX_NVLINKS]; /* the minor number at the far end, or NVSWITCH */
    int ancestor_count, ancestors[MAX_CARDS]; /* an NVML topology level for each minor number */
    int process_count, processes[MAX_PROCESSES];
};

struct state {
    char driver[16]; /* ok, mismatch, absent or hang */
    unsigned fail_start, count;
    bool in_container;
    struct card cards[MAX_CARDS];
};

/* A missing file reads as an absent driver. Waits for as long as the driver hangs. */
void read_state(struct state *state);

#endif
