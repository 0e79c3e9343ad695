/* Something that the agent records. To add one, write its file and give it a row in collectors.c.
 * The agent calls the rows in order. Only `open` is required. */
#ifndef FIRN_AGENT_COLLECTOR_H
#define FIRN_AGENT_COLLECTOR_H

#include "agent/recording.h"

struct collector {
    /* Before the launch. It tells the recording what the application must load or be told. Returns
     * its state, or NULL if it has no part in this run. */
    void *(*open)(struct recording *recording);
    /* Takes in what has happened. What it adds to the queue is applied in order of time. */
    void (*drain)(void *state, struct recording *recording);
    /* If it is set, it takes the place of the last drain, once the application has ended. */
    void (*finish)(void *state, struct recording *recording);
    /* Adds records to the journal, once the events of the round are applied. */
    void (*write)(void *state, struct recording *recording, const struct round *round);
    void (*close)(void *state);
};

enum {
    MOST_COLLECTORS = 32
};

/* Ends with NULL. */
extern const struct collector *const collectors[MOST_COLLECTORS];

#endif
