/* meetings PLACE RANK SIZE STEPS: one rank of a job whose script has so many steps, each of which
 * meets the other ranks. It prints each step, the run that it found, and whether it finished it. */
#include <sys/stat.h>
#include <unistd.h>

#include "burn.h"
#include "job/launch/rendezvous.h"

int main(int argc, char **argv)
{
    REQUIRE(argc == 5);
    long rank = strtol(argv[2], NULL, 10), steps = strtol(argv[4], NULL, 10);
    struct party party = {1, strtol(argv[3], NULL, 10), rank, rank};
    for (long step = 0; step < steps; step++) {
        struct rendezvous rendezvous;
        struct error err;
        struct path run = path_of("%s/%ld-of-rank-%ld", argv[1], step, rank);
        REQUIRE(rendezvous_join(&rendezvous, argv[1], false, party, &err) == 0);
        if (rendezvous.is_host) {
            REQUIRE(mkdir(run.text, 0777) == 0);
            rendezvous_announce(&rendezvous, run.text);
        } else {
            REQUIRE(rendezvous_find_run(&rendezvous, &run, &err) == 0);
        }
        usleep((useconds_t)(step % 3 * 1000)); /* so that all may have come before one leaves */
        printf("%ld %s %d\n", step, path_base(run.text), rendezvous_leave(&rendezvous, true));
    }
    return 0;
}
