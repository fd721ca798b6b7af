/* Widens a container's device rules behind the runtime's back, as NVIDIA's hook does. That is why a real container
 * loses its cards when systemd or Docker applies the rules it knows again, and the same happens here. */
#define _GNU_SOURCE
#include "allow.h"

#include <err.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_PROGRAMS = 64, MAX_INSTRUCTIONS = 4096 };

static int open_group(int pid, const char *mount, const char *marker)
{
    char path[4400], line[4096];
    snprintf(path, sizeof path, "/proc/%d/cgroup", pid);
    FILE *file = fopen(path, "r");
    while (file && fgets(line, sizeof line, file)) {
        char *found = strstr(line, marker);
        if (found) {
            line[strcspn(line, "\n")] = '\0';
            snprintf(path, sizeof path, "%s%s", mount, found + strlen(marker));
            fclose(file);
            int group = open(path, O_RDONLY | O_DIRECTORY);
            if (group < 0)
                err(1, "%s", path);
            return group;
        }
    }
    errx(1, "process %d has no control group under %s", pid, mount);
}

static int bpf(int command, union bpf_attr *attributes)
{
    int result = syscall(SYS_bpf, command, attributes, sizeof *attributes);
    if (result < 0)
        err(1, "bpf command %d", command);
    memset(attributes, 0, sizeof *attributes);
    return result;
}

/* Instructions that accept our devices and otherwise run on into whatever follows them. */
static unsigned write_prefix(struct bpf_insn *code, const unsigned *minors, unsigned count)
{
    unsigned length = 0;
    code[length++] = (struct bpf_insn){BPF_LDX | BPF_W | BPF_MEM, BPF_REG_2, BPF_REG_1, 4, 0};
    code[length++] = (struct bpf_insn){BPF_LDX | BPF_W | BPF_MEM, BPF_REG_3, BPF_REG_1, 8, 0};
    code[length++] = (struct bpf_insn){BPF_JMP | BPF_JNE | BPF_K, BPF_REG_2, 0, 3 * count, DEVICE_MAJOR};
    for (unsigned i = 0; i < count; i++) {
        code[length++] = (struct bpf_insn){BPF_JMP | BPF_JNE | BPF_K, BPF_REG_3, 0, 2, minors[i]};
        code[length++] = (struct bpf_insn){BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, 1};
        code[length++] = (struct bpf_insn){BPF_JMP | BPF_EXIT, 0, 0, 0, 0};
    }
    return length;
}

/* On cgroup v2 every attached program must agree, so each is replaced by a copy that starts with our devices. */
static void allow_by_program(int group, const unsigned *minors, unsigned count)
{
    static struct bpf_insn code[MAX_INSTRUCTIONS];
    static union bpf_attr call;
    unsigned prefix = write_prefix(code, minors, count), ids[MAX_PROGRAMS] = {0};

    call.query.target_fd = group;
    call.query.attach_type = BPF_CGROUP_DEVICE;
    call.query.prog_ids = (uintptr_t)ids;
    call.query.prog_cnt = MAX_PROGRAMS;
    bpf(BPF_PROG_QUERY, &call);

    for (unsigned i = 0; i < MAX_PROGRAMS && ids[i]; i++) {
        call.prog_id = ids[i];
        int old = bpf(BPF_PROG_GET_FD_BY_ID, &call);

        struct bpf_prog_info info = {0};
        info.xlated_prog_len = (MAX_INSTRUCTIONS - prefix) * sizeof *code;
        info.xlated_prog_insns = (uintptr_t)(code + prefix);
        call.info.bpf_fd = old;
        call.info.info_len = sizeof info;
        call.info.info = (uintptr_t)&info;
        bpf(BPF_OBJ_GET_INFO_BY_FD, &call);

        call.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
        call.insns = (uintptr_t)code;
        call.insn_cnt = prefix + info.xlated_prog_len / sizeof *code;
        call.license = (uintptr_t) "GPL";
        int widened = bpf(BPF_PROG_LOAD, &call);

        call.target_fd = group;
        call.attach_bpf_fd = widened;
        call.replace_bpf_fd = old;
        call.attach_type = BPF_CGROUP_DEVICE;
        call.attach_flags = BPF_F_ALLOW_MULTI | BPF_F_REPLACE;
        bpf(BPF_PROG_ATTACH, &call);
    }
}

void allow_devices(int pid, const unsigned *minors, unsigned count)
{
    if (access("/sys/fs/cgroup/cgroup.controllers", F_OK) == 0) {
        allow_by_program(open_group(pid, "/sys/fs/cgroup", "0::"), minors, count);
        return;
    }
    int rules = openat(open_group(pid, "/sys/fs/cgroup/devices", ":devices:"), "devices.allow", O_WRONLY);
    for (unsigned i = 0; i < count; i++)
        if (dprintf(rules, "c %d:%u rw", DEVICE_MAJOR, minors[i]) < 0)
            err(1, "devices.allow");
}
