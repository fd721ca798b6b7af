/* Stands in for nvidia-container-runtime-hook (`prestart`) and nvidia-cdi-hook (`create-symlinks --link A::B ...`).
 *
 * Like the real ones, it leaves empty files and symlinks on the container's own disk. */
#define _GNU_SOURCE
#include "allow.h"
#include "state.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { CLONE_TREE = 1, FROM_DESCRIPTOR = 4, CONTROL_DEVICES = 3 };

static const char *const control_devices[CONTROL_DEVICES] = {"nvidiactl", "nvidia-uvm", "nvidia-uvm-tools"};
static const char *const libraries[] = {"libnvidia-ml.so", "libcuda.so"};
static struct state state;

#define TEXT(...) ({ char *text_; if (asprintf(&text_, __VA_ARGS__) < 0) err(1, "asprintf"); text_; })

static char *read_all(FILE *file)
{
    char *text = NULL;
    size_t size = 0;
    if (!file || getdelim(&text, &size, '\0', file) < 0)
        err(1, "reading the container's description");
    return text;
}

/* The runtime writes compact JSON, in which the few plain values we need can be found by what precedes them. */
static char *after(const char *json, const char *prefix)
{
    char *found = strstr(json, prefix);
    if (!found)
        errx(1, "the container's description has no %s", prefix);
    return found + strlen(prefix);
}

static char *string_at(const char *start)
{
    return strndup(start, strcspn(start, "\""));
}

static char *requested_devices(const char *config)
{
    const char *prefix = "\"NVIDIA_VISIBLE_DEVICES=", *last = "void";
    for (const char *at = after(config, "\"env\":"); (at = strstr(at, prefix)); at++)
        last = at + strlen(prefix);
    return string_at(last);
}

static void make_parents(const char *path)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
        mkdir(strndup(path, slash - path), 0755);
}

static void make_link(const char *target, const char *path)
{
    char current[4096] = "";
    if (readlink(path, current, sizeof current - 1) > 0 && strcmp(current, target) != 0)
        unlink(path);
    make_parents(path);
    if (symlink(target, path) < 0 && errno != EEXIST)
        err(1, "%s", path);
}

static int take(const char *source)
{
    int tree = syscall(SYS_open_tree, AT_FDCWD, source, CLONE_TREE);
    if (tree < 0)
        err(1, "%s", source);
    return tree;
}

static void attach(int tree, const char *path)
{
    make_parents(path);
    mknod(path, S_IFREG | 0644, 0);
    char *resolved = realpath(path, NULL);
    if (!resolved || syscall(SYS_move_mount, tree, "", AT_FDCWD, resolved, FROM_DESCRIPTOR) < 0 ||
        mount(NULL, resolved, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NODEV, NULL) < 0)
        err(1, "mount error: %s", path);
}

static void make_node(const char *name, unsigned minor)
{
    if (mknod(TEXT("/dev/%s", name), S_IFCHR | 0666, makedev(DEVICE_MAJOR, minor)) < 0 && errno != EEXIST)
        err(1, "/dev/%s", name);
}

static void enter(const char *root)
{
    if (chroot(root) < 0 || chdir("/") < 0)
        err(1, "%s", root);
}

static void require_driver(void)
{
    read_state(&state);
    if (strcmp(state.driver, "absent") == 0)
        errx(1, "initialization error: nvml error: driver not loaded");
    if (strcmp(state.driver, "mismatch") == 0)
        errx(1, "initialization error: nvml error: driver/library version mismatch");
    if (state.fail_start)
        errx(1, "initialization error: refused, because of `fake-gpu fail-start on`");
}

static unsigned choose_cards(char *request, unsigned *minors)
{
    bool chosen[MAX_CARDS] = {false};
    for (char *name = strtok(request, ","); name && strcmp(name, "none") != 0; name = strtok(NULL, ",")) {
        bool known = false;
        for (unsigned i = 0; i < state.count; i++)
            if (!strcmp(name, "all") || !strcmp(name, state.cards[i].uuid) || !strcmp(name, TEXT("%u", i)))
                known = chosen[i] = true;
        if (!known)
            errx(1, "device error: %s: unknown device", name);
    }
    unsigned count = 0;
    for (unsigned i = 0; i < state.count; i++) {
        if (chosen[i] && state.cards[i].lost)
            errx(1, "detection error: nvml error: gpu is lost");
        if (chosen[i])
            minors[count++] = FIRST_CARD_MINOR + state.cards[i].minor;
    }
    return count;
}

static void prestart(int pid, const char *root, char *request)
{
    if (!*request || strcmp(request, "void") == 0)
        return;
    require_driver();
    unsigned minors[MAX_CARDS + CONTROL_DEVICES], cards = choose_cards(request, minors);
    for (unsigned i = 0; i < CONTROL_DEVICES; i++)
        minors[cards + i] = FIRST_CONTROL_MINOR + i;
    allow_devices(pid, minors, cards + CONTROL_DEVICES);

    int smi = take("/usr/bin/nvidia-smi"), shared_state = take(HOST_STATE), library_trees[2];
    for (unsigned i = 0; i < 2; i++)
        library_trees[i] = take(TEXT(LIBRARY_DIRECTORY "/%s." DRIVER_VERSION, libraries[i]));
    if (setns(open(TEXT("/proc/%d/ns/mnt", pid), O_RDONLY), CLONE_NEWNS) < 0)
        err(1, "entering the container");
    enter(root);

    for (unsigned i = 0; i < cards; i++)
        make_node(TEXT("nvidia%u", minors[i] - FIRST_CARD_MINOR), minors[i]);
    for (unsigned i = 0; i < CONTROL_DEVICES; i++)
        make_node(control_devices[i], minors[cards + i]);
    mkdir(CONTAINER_STATE, 0755);
    attach(shared_state, CONTAINER_STATE);
    attach(smi, "/usr/bin/nvidia-smi");
    const char *directory = access("/etc/debian_version", F_OK) == 0 ? LIBRARY_DIRECTORY : "/usr/lib64";
    for (unsigned i = 0; i < 2; i++) {
        char *versioned = TEXT("%s." DRIVER_VERSION, libraries[i]);
        attach(library_trees[i], TEXT("%s/%s", directory, versioned));
        make_link(versioned, TEXT("%s/%s.1", directory, libraries[i]));
    }
    make_link("libcuda.so.1", TEXT("%s/libcuda.so", directory));
}

static void create_symlinks(const char *root, char **arguments)
{
    require_driver();
    enter(root);
    for (; *arguments; arguments++) {
        char *separator = strstr(*arguments, "::");
        if (separator)
            make_link(strndup(*arguments, separator - *arguments), separator + 2);
    }
}

int main(int argc, char **argv)
{
    if (argc < 2 || (strcmp(argv[1], "prestart") != 0 && strcmp(argv[1], "create-symlinks") != 0))
        errx(2, "expected prestart or create-symlinks");
    umask(0);
    char *container = read_all(stdin), *bundle = string_at(after(container, "\"bundle\":\""));
    char *config = read_all(fopen(TEXT("%s/config.json", bundle), "r"));
    char *root = string_at(after(config, "\"root\":{\"path\":\""));
    if (*root != '/')
        root = TEXT("%s/%s", bundle, root);

    if (strcmp(argv[1], "prestart") == 0)
        prestart(atoi(after(container, "\"pid\":")), root, requested_devices(config));
    else
        create_symlinks(root, argv + 2);
    return 0;
}
