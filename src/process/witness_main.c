/* signal-witness: tells firn whether it, too, has just had a signal. It starts with all signals
 * blocked. It is not named after firn, or `pkill firn` would look like a signal to the job. */
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"

/* A scheduler signals a job's processes one by one, so ours may come after firn's or before it. */
#define AFTER_NS (50 * NS_PER_MS)
#define BEFORE_NS (500 * NS_PER_MS)

static int64_t arrived_ns[NSIG];

static void note_arrivals(int signals)
{
    struct signalfd_siginfo info;
    while (read(signals, &info, sizeof info) == sizeof info)
        arrived_ns[info.ssi_signo] = now_ns();
}

static bool has_just_had(int signals, int number)
{
    int64_t asked_ns = now_ns();
    do
        note_arrivals(signals);
    while (arrived_ns[number] <= asked_ns - BEFORE_NS &&
           poll(&(struct pollfd){.fd = signals, .events = POLLIN}, 1,
                ms_until(asked_ns + AFTER_NS)) > 0);
    bool had_it = arrived_ns[number] > asked_ns - BEFORE_NS;
    arrived_ns[number] = 0;
    return had_it;
}

int main(void)
{
    sigset_t all;
    sigfillset(&all);
    int signals = signalfd(-1, &all, SFD_NONBLOCK);
    struct pollfd watched[] = {{STDIN_FILENO, POLLIN, 0}, {signals, POLLIN, 0}};
    while (signals >= 0 && poll(watched, 2, -1) > 0) {
        note_arrivals(signals);
        int number;
        if (!watched[0].revents)
            continue;
        if (recv(STDIN_FILENO, &number, sizeof number, 0) != sizeof number || number < 1 ||
            number >= NSIG)
            break;
        bool had_it = has_just_had(signals, number);
        send(STDIN_FILENO, &had_it, sizeof had_it, MSG_NOSIGNAL);
    }
    return 0;
}
