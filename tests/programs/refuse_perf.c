/* refuse_perf [--kill] [--and-ptrace] COMMAND...: runs it under a seccomp filter that refuses
 * perf_event_open, with EPERM as Docker's does, or by killing the caller as systemd's does. It can
 * treat ptrace alike. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "burn.h"

int main(int argc, char **argv)
{
    REQUIRE(argc > 1);
    int kills = strcmp(argv[1], "--kill") == 0;
    int and_ptrace = argv[1 + kills] && strcmp(argv[1 + kills], "--and-ptrace") == 0;
    char **command = argv + 1 + kills + and_ptrace;
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, and_ptrace ? SYS_ptrace : SYS_perf_event_open, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, kills ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    REQUIRE(*command);
    execvp(*command, command);
    return 127;
}
