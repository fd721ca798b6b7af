/* A libnvidia-ml.so.1 that answers from the state file, which it reads at each nvmlInit. */
#include "nvml.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MIB (1ULL << 20)
#define PROCESS_MEMORY (1024 * MIB)
#define REQUIRE(condition, error) \
    do { \
        if (!(condition)) \
            return error; \
    } while (0)
#define REQUIRE_CARD(card) \
    do { \
        REQUIRE(users > 0, UNINITIALIZED); \
        REQUIRE((card) >= state.cards && (card) < state.cards + state.count, INVALID_ARGUMENT); \
        REQUIRE(!(card)->lost, GPU_IS_LOST); \
    } while (0)
#define REQUIRE_NVLINK(card, link) \
    do { \
        REQUIRE_CARD(card); \
        REQUIRE((card)->nvlink_count > 0, NOT_SUPPORTED); \
        REQUIRE((link) < (unsigned)(card)->nvlink_count, INVALID_ARGUMENT); \
    } while (0)
#define ALIAS(name, target) extern __typeof(target) name __attribute__((alias(#target)))

struct process {
    unsigned pid;
    unsigned long long memory;
    unsigned gpu_instance, compute_instance;
};

struct memory_v2 {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

static struct state state;
static unsigned users;

static bool can_open(const char *path)
{
    int descriptor = open(path, O_RDWR | O_NOCTTY | O_CLOEXEC);
    return descriptor >= 0 && close(descriptor) == 0;
}

/* In a container, the cards are those whose device nodes are there and that its control group allows. */
static void keep_accessible_cards(void)
{
    unsigned kept = 0;
    for (unsigned i = 0; i < state.count; i++) {
        char path[32];
        snprintf(path, sizeof path, "/dev/nvidia%u", state.cards[i].minor);
        if (can_open(path))
            state.cards[kept++] = state.cards[i];
    }
    state.count = kept;
}

static enum result copy_text(const char *text, char *buffer, unsigned size)
{
    REQUIRE(strlen(text) < size, INSUFFICIENT_SIZE);
    strcpy(buffer, text);
    return SUCCESS;
}

static enum result describe_pci(unsigned bus, struct pci *pci)
{
    *pci = (struct pci){.bus = bus, .device_id = 0x1db510de};
    snprintf(pci->legacy_bus_id, sizeof pci->legacy_bus_id, "0000:%02X:00.0", bus & 0xff);
    snprintf(pci->bus_id, sizeof pci->bus_id, "00000000:%02X:00.0", bus & 0xff);
    return SUCCESS;
}

enum result nvmlInit_v2(void)
{
    read_state(&state);
    REQUIRE(strcmp(state.driver, "absent") != 0, DRIVER_NOT_LOADED);
    REQUIRE(strcmp(state.driver, "mismatch") != 0, LIB_RM_VERSION_MISMATCH);
    if (state.in_container) {
        REQUIRE(can_open("/dev/nvidiactl"), UNKNOWN);
        keep_accessible_cards();
    }
    users++;
    return SUCCESS;
}

enum result nvmlInitWithFlags(unsigned flags)
{
    (void)flags;
    return nvmlInit_v2();
}

enum result nvmlShutdown(void)
{
    REQUIRE(users > 0, UNINITIALIZED);
    users--;
    return SUCCESS;
}

const char *nvmlErrorString(enum result result)
{
    switch (result) {
    case SUCCESS: return "Success";
    case UNINITIALIZED: return "Uninitialized";
    case INVALID_ARGUMENT: return "Invalid Argument";
    case NOT_SUPPORTED: return "Not Supported";
    case NOT_FOUND: return "Not Found";
    case INSUFFICIENT_SIZE: return "Insufficient Size";
    case DRIVER_NOT_LOADED: return "Driver Not Loaded";
    case GPU_IS_LOST: return "GPU is lost";
    case LIB_RM_VERSION_MISMATCH: return "Driver/library version mismatch";
    default: return "Unknown Error";
    }
}

enum result nvmlSystemGetDriverVersion(char *buffer, unsigned size)
{
    REQUIRE(users > 0, UNINITIALIZED);
    return copy_text(DRIVER_VERSION, buffer, size);
}

enum result nvmlSystemGetCudaDriverVersion_v2(int *version)
{
    *version = 12040;
    return SUCCESS;
}
ALIAS(nvmlSystemGetCudaDriverVersion, nvmlSystemGetCudaDriverVersion_v2);

enum result nvmlDeviceGetCount_v2(unsigned *count)
{
    REQUIRE(users > 0, UNINITIALIZED);
    *count = state.count;
    return SUCCESS;
}

enum result nvmlDeviceGetHandleByIndex_v2(unsigned index, struct card **card)
{
    REQUIRE(index < MAX_CARDS, INVALID_ARGUMENT);
    REQUIRE_CARD(&state.cards[index]);
    *card = &state.cards[index];
    return SUCCESS;
}

enum result nvmlDeviceGetHandleByUUID(const char *uuid, struct card **card)
{
    for (unsigned i = 0; i < state.count; i++)
        if (strcmp(state.cards[i].uuid, uuid) == 0)
            return nvmlDeviceGetHandleByIndex_v2(i, card);
    return NOT_FOUND;
}

enum result nvmlDeviceGetIndex(struct card *card, unsigned *index)
{
    REQUIRE_CARD(card);
    *index = card - state.cards;
    return SUCCESS;
}

enum result nvmlDeviceGetUUID(struct card *card, char *buffer, unsigned size)
{
    REQUIRE_CARD(card);
    return copy_text(card->uuid, buffer, size);
}

enum result nvmlDeviceGetName(struct card *card, char *buffer, unsigned size)
{
    REQUIRE_CARD(card);
    return copy_text(card->name, buffer, size);
}

enum result nvmlDeviceGetMinorNumber(struct card *card, unsigned *minor)
{
    REQUIRE_CARD(card);
    *minor = card->minor;
    return SUCCESS;
}

enum result nvmlDeviceGetPciInfo_v3(struct card *card, struct pci *pci)
{
    REQUIRE_CARD(card);
    return describe_pci(card->bus, pci);
}

enum result nvmlDeviceGetMemoryInfo(struct card *card, struct memory *memory)
{
    REQUIRE_CARD(card);
    REQUIRE(!card->unsupported, NOT_SUPPORTED);
    unsigned long long total = card->memory_mib * MIB, wanted = card->process_count * PROCESS_MEMORY;
    unsigned long long used = wanted < total ? wanted : total;
    *memory = (struct memory){total, total - used, used};
    return SUCCESS;
}

enum result nvmlDeviceGetMemoryInfo_v2(struct card *card, struct memory_v2 *memory)
{
    struct memory plain;
    enum result result = nvmlDeviceGetMemoryInfo(card, &plain);
    if (result == SUCCESS)
        *memory = (struct memory_v2){memory->version, plain.total, 0, plain.free, plain.used};
    return result;
}

enum result nvmlDeviceGetUtilizationRates(struct card *card, struct utilization *rates)
{
    REQUIRE_CARD(card);
    REQUIRE(!card->unsupported && !card->mig, NOT_SUPPORTED);
    *rates = (struct utilization){card->utilization, card->utilization / 2};
    return SUCCESS;
}

enum result nvmlDeviceGetPowerUsage(struct card *card, unsigned *milliwatts)
{
    REQUIRE_CARD(card);
    REQUIRE(!card->unsupported, NOT_SUPPORTED);
    *milliwatts = card->watts * (150 + 8 * card->utilization);
    return SUCCESS;
}

enum result nvmlDeviceGetEnforcedPowerLimit(struct card *card, unsigned *milliwatts)
{
    REQUIRE_CARD(card);
    REQUIRE(!card->unsupported, NOT_SUPPORTED);
    *milliwatts = card->watts * 1000;
    return SUCCESS;
}
ALIAS(nvmlDeviceGetPowerManagementLimit, nvmlDeviceGetEnforcedPowerLimit);

enum result nvmlDeviceGetTemperature(struct card *card, unsigned sensor, unsigned *celsius)
{
    REQUIRE_CARD(card);
    REQUIRE(sensor == 0, INVALID_ARGUMENT);
    *celsius = 30 + card->utilization / 2;
    return SUCCESS;
}

enum result nvmlDeviceGetComputeRunningProcesses_v3(struct card *card, unsigned *count, struct process *processes)
{
    REQUIRE_CARD(card);
    unsigned capacity = *count;
    *count = card->process_count;
    REQUIRE(*count <= capacity, INSUFFICIENT_SIZE);
    for (unsigned i = 0; i < *count; i++)
        processes[i] = (struct process){card->processes[i], card->unsupported ? ~0ULL : PROCESS_MEMORY, ~0U, ~0U};
    return SUCCESS;
}
ALIAS(nvmlDeviceGetComputeRunningProcesses_v2, nvmlDeviceGetComputeRunningProcesses_v3);

enum result nvmlDeviceGetGraphicsRunningProcesses_v3(struct card *card, unsigned *count, struct process *processes)
{
    (void)processes;
    REQUIRE_CARD(card);
    *count = 0;
    return SUCCESS;
}
ALIAS(nvmlDeviceGetGraphicsRunningProcesses_v2, nvmlDeviceGetGraphicsRunningProcesses_v3);
ALIAS(nvmlDeviceGetMPSComputeRunningProcesses_v3, nvmlDeviceGetGraphicsRunningProcesses_v3);

enum result nvmlDeviceGetMigMode(struct card *card, unsigned *current, unsigned *pending)
{
    REQUIRE_CARD(card);
    REQUIRE(card->mig || strstr(card->name, "A100"), NOT_SUPPORTED);
    *current = *pending = card->mig;
    return SUCCESS;
}

enum result nvmlDeviceGetNvLinkState(struct card *card, unsigned link, unsigned *active)
{
    REQUIRE_NVLINK(card, link);
    *active = 1;
    return SUCCESS;
}

enum result nvmlDeviceGetNvLinkRemotePciInfo_v2(struct card *card, unsigned link, struct pci *pci)
{
    REQUIRE_NVLINK(card, link);
    if (card->nvlinks[link] == NVSWITCH)
        return describe_pci(0xf0 + link / 2 % 6, pci);
    for (unsigned i = 0; i < state.count; i++)
        if ((int)state.cards[i].minor == card->nvlinks[link])
            return describe_pci(state.cards[i].bus, pci);
    return NOT_SUPPORTED;
}

enum result nvmlDeviceGetNvLinkRemoteDeviceType(struct card *card, unsigned link, unsigned *type)
{
    enum { GPU = 0, SWITCH = 2 };
    REQUIRE_NVLINK(card, link);
    *type = card->nvlinks[link] == NVSWITCH ? SWITCH : GPU;
    return SUCCESS;
}

enum result nvmlDeviceGetTopologyCommonAncestor(struct card *one, struct card *other, unsigned *level)
{
    REQUIRE_CARD(one);
    REQUIRE_CARD(other);
    *level = one->ancestors[other->minor];
    return SUCCESS;
}

enum result nvmlDeviceGetMemoryAffinity(struct card *card, unsigned words, unsigned long *nodes, unsigned scope)
{
    (void)scope;
    REQUIRE_CARD(card);
    REQUIRE(card->numa_node / 64 < words, INVALID_ARGUMENT);
    memset(nodes, 0, words * sizeof *nodes);
    nodes[card->numa_node / 64] = 1UL << card->numa_node % 64;
    return SUCCESS;
}

enum result nvmlDeviceGetNumaNodeId(struct card *card, unsigned *node)
{
    REQUIRE_CARD(card);
    *node = card->numa_node;
    return SUCCESS;
}
