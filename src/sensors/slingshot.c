/* The traffic of HPE Slingshot cards: all that is on the wire, IP included. */
#include "base/file.h"
#include "sensors/files.h"
#include "sensors/sensor.h"

struct slingshot {
    file_list cards;
    struct pool strings;
};

static bool open_cards(void *state, const struct sensor_options *options, struct error *why_not)
{
    (void)options, (void)why_not;
    struct slingshot *slingshot = state;
    file_list found = files_matching("/sys/class/cxi/cxi*", &slingshot->strings);
    array_each (card, &found) /* a virtual function shows its card's counters again */
        if (files_exist(*card, SLINGSHOT_RECEIVED) && !files_exist(*card, "device/physfn"))
            *array_push(&slingshot->cards) = *card;
    array_free(&found);
    return slingshot->cards.count;
}

static void read_cards(void *state, struct readings *out)
{
    array_each (card, &((struct slingshot *)state)->cards) {
        const char *labels = readings_labels(out, "device", path_base(*card));
        readings_add(out, METRIC_NETWORK_RECEIVED, labels, files_number(*card, SLINGSHOT_RECEIVED));
        readings_add(out, METRIC_NETWORK_SENT, labels, files_number(*card, SLINGSHOT_SENT));
    }
}

const struct sensor slingshot_sensor = {"slingshot", sizeof(struct slingshot), open_cards,
                                        read_cards};
