/* Messages between processes of firn, over the MPI that started them. Each adapter has one. */
#ifndef FIRN_WIRE_TRANSPORT_H
#define FIRN_WIRE_TRANSPORT_H

#include <stddef.h>

#define TRANSPORT_SYMBOL "firn_transport"

/* MPI itself ends the job if one of these fails. */
struct transport {
    void (*join)(int *index, int *count);
    void (*leave)(void);
    void (*send)(int peer, const void *bytes, int size);
    /* The size of the peer's next message, or -1 if none has come. */
    int (*poll)(int peer);
    void (*receive)(int peer, void *bytes, int size);
    void (*swap)(int peer, const void *out, void *in, int size);
};

#endif
