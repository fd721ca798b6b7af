#include "state.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool read_list(FILE *file, int *count, int *values, int capacity)
{
    if (fscanf(file, "%d", count) != 1 || *count > capacity)
        return false;
    for (int i = 0; i < *count; i++)
        if (fscanf(file, "%d", &values[i]) != 1)
            return false;
    return true;
}

static bool read_card(FILE *file, struct card *card)
{
    return fscanf(file, "%47s %u %u %u %u %u %u %u %u %u %95[^\n]", card->uuid, &card->minor, &card->bus,
                  &card->numa_node, &card->memory_mib, &card->watts, &card->utilization, &card->lost,
                  &card->unsupported, &card->mig, card->name) == 11 &&
           read_list(file, &card->nvlink_count, card->nvlinks, MAX_NVLINKS) &&
           read_list(file, &card->ancestor_count, card->ancestors, MAX_CARDS) &&
           read_list(file, &card->process_count, card->processes, MAX_PROCESSES);
}

void read_state(struct state *state)
{
    do {
        memset(state, 0, sizeof *state);
        strcpy(state->driver, "absent");
        state->in_container = access(CONTAINER_STATE, F_OK) == 0;
        FILE *file = fopen(state->in_container ? CONTAINER_STATE "/state" : HOST_STATE "/state", "re");
        if (!file)
            return;
        if (fscanf(file, "%15s %u", state->driver, &state->fail_start) == 2)
            while (state->count < MAX_CARDS && read_card(file, &state->cards[state->count]))
                state->count++;
        fclose(file);
    } while (strcmp(state->driver, "hang") == 0 && usleep(200000) <= 0);
}
