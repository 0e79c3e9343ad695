#include "fuzz.h"

#include "sim/placement.h"

FUZZ(data, size)
{
    enum {
        RANKS = 4
    };
    struct placement placement = {0};
    struct sim_settings settings;
    struct error err;
    sim_settings_init(&settings);
    settings.gpus_per_node = (int64_t)(size % 3);
    if (placement_open(&placement, RANKS, scratch_file("mapping", data, size).text, &settings,
                       &err) == 0)
        for (int32_t rank = 0; rank < RANKS; rank++)
            if (placement.locations[rank].server >= placement.servers ||
                !placement_group(&placement, rank) != !placement.locations[rank].group)
                abort();
    placement_free(&placement);
    sim_settings_free(&settings);
    return 0;
}
