/* What a preloaded, signal-driven library needs inside the application: the host follows threads
 * and forks, shares the signal, and posts to the agent. Each such library links its own host and
 * one guest, and to the next preloaded library it looks like part of the application. Nothing here
 * allocates, locks, prints, exits or keeps a descriptor open, and the handler uses no stack of the
 * application. */
#ifndef FIRN_INJECT_HOST_HOST_H
#define FIRN_INJECT_HOST_HOST_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <time.h>

#include "inject/preload.h"
#include "wire/mailbox.h"

/* SIGURG is ignored by default, so one that outlives our handler (after exec, or a raw system call
 * that resets it) kills nobody. SIGPROF and the real-time signals would. */
#define OUR_SIGNAL SIGURG

/* The definition that ours hides. Each file declares `static void *next_NAME` to remember it. All
 * are looked up when we are loaded: dlsym takes a lock that a handler or a constructor may hold. */
#define NEXT(name) ((__typeof__(&(name)))NEXT_ADDRESS(name))
#define NEXT_ADDRESS(name)                                                                         \
    ({                                                                                             \
        __attribute__((section("firn_next"), used)) static struct next_symbol use = {&next_##name, \
                                                                                     #name};       \
        next_symbol(&use);                                                                         \
    })
struct next_symbol {
    void **cache;
    const char *name;
};
void *next_symbol(const struct next_symbol *wanted);

struct guest {
    const char *mailbox_variable;
    void (*begin_thread)(void), (*end_thread)(void);
    /* Whether the signal was the guest's own. */
    bool (*takes_signal)(const siginfo_t *info, ucontext_t *context);
    bool (*begin_process)(void); /* false: it has reported an obstacle, and stays out */
    void (*begin_child)(void);
    void (*before_unload)(void), (*after_unload)(void);
    void (*before_fork_or_exit)(void); /* may be NULL */
    void (*unmap)(void);               /* all that it has mapped; may be NULL */
};

extern const struct guest guest;

/* lifecycle.c */
extern _Atomic int64_t announced_ns; /* the last exec, fork or unload */
extern struct mailbox *mailbox;      /* only between host_enter and host_leave */
extern pid_t reported_pid; /* as the agent knows it, which may be from another namespace */
/* False before the library has started in this process, and after it has withdrawn. */
bool host_is_present(void);
/* Also false in a child of vfork, which shares our variables but not our timers or handlers. */
bool in_hosted_process(void);
/* If true, the host stays until host_leave. The guest's hooks are called between the two. */
bool host_enter(void);
void host_leave(void);
/* Stops all timers and gives back our memory. From then on we make no system call of our own. */
void host_withdraw(enum obstacle obstacle);
/* Tells the agent, once. */
void report_obstacle(enum obstacle obstacle);

/* restrictions.c */
struct own_status {
    pid_t pid; /* in the namespace of /proc */
    uint32_t seccomp_level;
};
struct own_status own_status(void);
bool memory_is_restricted(void);
/* How many timers we may open. Each takes a place in the user's queue of signals, of which we use
 * an eighth at most. */
int timers_allowed(int most);

/* stacks.c */
/* Gives the calling thread a stack for our handler. False if it must go without our signal. */
bool stack_open(void);
void stack_close(void);
/* In the handler: false if we have to leave this thread. */
bool stack_check(ucontext_t *context);
/* What the guest's sigaction calls in place of the next one. */
int stack_sigaction(int number, const struct sigaction *action, struct sigaction *old);

/* maps.c */
/* Calls `visit` for each line of the maps in /proc, with its newline. `text` is room for one. */
enum {
    MAPS_LINE_BYTES = 4608 /* PATH_MAX and the numbers before it */
};
void maps_visit(char text[MAPS_LINE_BYTES],
                void (*visit)(void *context, const char *line, size_t length), void *context);

/* timers.c */
struct timer {
    int id, slot;
    bool exists;
};
/* Its signal goes to the calling thread. */
void timer_open(struct timer *timer, clockid_t clock);
void timer_close(struct timer *timer);
/* Deletes the timers of all threads. */
void timers_delete_all(void);
/* For the child of a fork, which inherits no timers. */
void timers_forget(void);
/* A delay of 0 stops it. */
void timer_arm(const struct timer *timer, int64_t delay_ns, int64_t period_ns);
bool timer_sent(const struct timer *timer, const siginfo_t *info);
int64_t time_on(clockid_t clock);
/* From 0 up to, but without, the limit. */
int64_t random_below(int64_t limit);

/* signals.c */
bool signal_take_over(void);
void signal_give_back(void);
/* Unblocks the signal in a new thread, while the application goes on seeing what it set. */
void signal_open_thread(bool blocked_by_creator);
bool signal_handled_by_application(void);
bool signal_blocked_by_application(void);
/* What sigaction and signal do for our signal. The guest exports those two. */
int signal_set_action(const struct sigaction *action, struct sigaction *old);
sighandler_t signal_set_handler(sighandler_t handler);
/* Sets the mask directly, bypassing all wrappers. */
void signal_set_raw_mask(int how, const sigset_t *set, sigset_t *old);

#endif
