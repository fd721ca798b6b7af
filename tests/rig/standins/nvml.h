/* The part of NVML's interface that the stand-in nvidia-smi shares with the stand-in library. */
#ifndef NVML_H
#define NVML_H

#include "state.h"

enum result {
    SUCCESS = 0,
    UNINITIALIZED = 1,
    INVALID_ARGUMENT = 2,
    NOT_SUPPORTED = 3,
    NOT_FOUND = 6,
    INSUFFICIENT_SIZE = 7,
    DRIVER_NOT_LOADED = 9,
    GPU_IS_LOST = 15,
    LIB_RM_VERSION_MISMATCH = 18,
    UNKNOWN = 999,
};

struct memory {
    unsigned long long total, free, used;
};

struct utilization {
    unsigned gpu, memory;
};

struct pci {
    char legacy_bus_id[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char bus_id[32];
};

enum result nvmlInit_v2(void);
const char *nvmlErrorString(enum result result);
enum result nvmlDeviceGetCount_v2(unsigned *count);
enum result nvmlDeviceGetHandleByIndex_v2(unsigned index, struct card **card);
enum result nvmlDeviceGetPciInfo_v3(struct card *card, struct pci *pci);
enum result nvmlDeviceGetMemoryInfo(struct card *card, struct memory *memory);
enum result nvmlDeviceGetUtilizationRates(struct card *card, struct utilization *rates);
enum result nvmlDeviceGetPowerUsage(struct card *card, unsigned *milliwatts);
enum result nvmlDeviceGetEnforcedPowerLimit(struct card *card, unsigned *milliwatts);

#endif
