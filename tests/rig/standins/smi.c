/* An nvidia-smi that knows -L and the common --query-gpu fields. Static, so that it runs in any image. */
#include "nvml.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is(const char *one, const char *other)
{
    return strcmp(one, other) == 0;
}

static void print_amount(enum result result, double amount, int decimals, const char *unit, bool units)
{
    if (result != SUCCESS)
        printf("[N/A]");
    else
        printf("%.*f%s", decimals, amount, units ? unit : "");
}

static void print_field(const char *field, unsigned index, unsigned count, struct card *card, bool units)
{
    struct pci pci;
    struct memory memory = {0};
    struct utilization rates = {0};
    unsigned draw = 0, limit = 0;
    nvmlDeviceGetPciInfo_v3(card, &pci);
    enum result has_memory = nvmlDeviceGetMemoryInfo(card, &memory);
    enum result has_rates = nvmlDeviceGetUtilizationRates(card, &rates);
    enum result has_draw = nvmlDeviceGetPowerUsage(card, &draw);
    enum result has_limit = nvmlDeviceGetEnforcedPowerLimit(card, &limit);

    if (is(field, "index") || is(field, "count"))
        printf("%u", is(field, "index") ? index : count);
    else if (is(field, "uuid") || is(field, "gpu_uuid"))
        printf("%s", card->uuid);
    else if (is(field, "name") || is(field, "gpu_name"))
        printf("%s", card->name);
    else if (is(field, "driver_version"))
        printf("%s", DRIVER_VERSION);
    else if (is(field, "pci.bus_id") || is(field, "gpu_bus_id"))
        printf("%s", pci.bus_id);
    else if (is(field, "memory.total"))
        print_amount(has_memory, memory.total >> 20, 0, " MiB", units);
    else if (is(field, "memory.used"))
        print_amount(has_memory, memory.used >> 20, 0, " MiB", units);
    else if (is(field, "memory.free"))
        print_amount(has_memory, memory.free >> 20, 0, " MiB", units);
    else if (is(field, "utilization.gpu"))
        print_amount(has_rates, rates.gpu, 0, " %", units);
    else if (is(field, "power.draw"))
        print_amount(has_draw, draw / 1000.0, 2, " W", units);
    else if (is(field, "power.limit"))
        print_amount(has_limit, limit / 1000.0, 2, " W", units);
    else {
        printf("Field \"%s\" is not a valid field to query.\n", field);
        exit(INVALID_ARGUMENT);
    }
}

static void print_row(const char *query, unsigned index, unsigned count, struct card *card, bool units)
{
    char *fields = strdup(query);
    for (char *field = strtok(fields, ", "); field; field = strtok(NULL, ", ")) {
        printf("%s", field == fields ? "" : ", ");
        if (card)
            print_field(field, index, count, card, units);
        else
            printf("%s", field);
    }
    printf("\n");
    free(fields);
}

int main(int argc, char **argv)
{
    const char *query = NULL, *format = "";
    for (int i = 1; i < argc; i++) {
        if (strncmp(argv[i], "--query-gpu=", 12) == 0)
            query = argv[i] + 12;
        else if (strncmp(argv[i], "--format=", 9) == 0)
            format = argv[i] + 9;
        else if (!is(argv[i], "-L") && !is(argv[i], "--list-gpus")) {
            printf("The stand-in nvidia-smi does not know %s.\n", argv[i]);
            return INVALID_ARGUMENT;
        }
    }

    enum result status = nvmlInit_v2();
    if (status == DRIVER_NOT_LOADED)
        printf("NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\n");
    else if (status != SUCCESS)
        printf("Failed to initialize NVML: %s\n", nvmlErrorString(status));
    if (status != SUCCESS)
        return status == UNKNOWN ? 255 : status;

    unsigned count;
    nvmlDeviceGetCount_v2(&count);
    if (count == 0) {
        printf("No devices were found\n");
        return NOT_FOUND;
    }
    if (query && !strstr(format, "noheader"))
        print_row(query, 0, count, NULL, false);
    for (unsigned index = 0; index < count; index++) {
        struct card *card;
        enum result result = nvmlDeviceGetHandleByIndex_v2(index, &card);
        if (result != SUCCESS) {
            printf("Unable to determine the device handle for GPU%u: %s\n", index, nvmlErrorString(result));
            status = result;
        } else if (query)
            print_row(query, index, count, card, !strstr(format, "nounits"));
        else
            printf("GPU %u: %s (UUID: %s)\n", index, card->name, card->uuid);
    }
    return status;
}
