#include "ptrace/syscalls.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "process/procfs.h"

/* The kernel's own codes, which no application sees. */
enum {
    ERESTARTSYS = 512,
    ERESTARTNOINTR = 513,
    ERESTARTNOHAND = 514, /* start again, or fail with EINTR if a handler runs */
    ERESTART_RESTARTBLOCK = 516,
};

enum {
    SYSCALL_INSTRUCTION = 0x050f,
    RESUME_FLAG = 1 << 16,
    REP_PREFIX = 0xf3,
    TWO_BYTE_OPCODE = 0x0f,
    LINE_BYTES = 64,
};

int syscalls_check(struct error *err)
{
    (void)err;
    return 0;
}

bool registers_get(pid_t tid, registers_t *registers)
{
    return ptrace(PTRACE_GETREGS, tid, NULL, registers) == 0;
}

bool floats_get(pid_t tid, struct float_state *floats)
{
    struct user_fpregs_struct area;
    if (ptrace(PTRACE_GETFPREGS, tid, NULL, &area) < 0)
        return false;
    float_state_read(floats, (const char *)&area);
    return true;
}

void registers_set(pid_t tid, const registers_t *registers)
{
    ptrace(PTRACE_SETREGS, tid, NULL, registers);
}

void registers_to_dwarf(const registers_t *r, uint64_t dwarf[REGISTER_COUNT])
{
    const uint64_t in_order[REGISTER_COUNT] = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
                                               r->rbp, r->rsp, r->r8,  r->r9,  r->r10, r->r11,
                                               r->r12, r->r13, r->r14, r->r15, r->rip};
    memcpy(dwarf, in_order, sizeof in_order);
}

/* The instruction leaves its return address in rcx. A handler that is about to run has another. */
bool syscall_is_returning(const registers_t *registers)
{
    return (int64_t)registers->orig_rax >= 0 && registers->rcx == registers->rip;
}

struct call syscall_at_stop(const registers_t *r)
{
    return (struct call){syscall_is_returning(r) ? (int64_t)r->orig_rax : NO_CALL,
                         {r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9},
                         (int64_t)r->rax,
                         r->rsp,
                         r->rip};
}

static bool is_restart_code(int64_t result)
{
    return result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK;
}

bool syscall_was_interrupted(const registers_t *registers)
{
    int64_t result = (int64_t)registers->rax;
    return syscall_is_returning(registers) && (result == -EINTR || is_restart_code(result));
}

bool has_own_filter(pid_t tid)
{
    return proc_seccomp_level(tid) != proc_seccomp_level(getpid());
}

/* A time-out starts anew. Only threads that were just seen running are stopped, so it had barely
 * begun. */
void syscall_resume(pid_t tid, const registers_t *registers, bool despite_handler)
{
    int64_t result = (int64_t)registers->rax;
    registers_t changed = *registers;
    changed.rax = (uint64_t) - (despite_handler ? ERESTARTNOINTR : ERESTARTNOHAND);
    if (registers->orig_rax != SYS_close && /* close has closed the descriptor despite EINTR */
        (despite_handler || result == -EINTR ||
         (result == -ERESTART_RESTARTBLOCK && has_own_filter(tid))))
        registers_set(tid, &changed);
}

/* A fault sets the resume flag, as its instruction runs again. So does an interrupt in the middle
 * of `rep movs` or `rep stos`, which in a fault stand at the start of a page. */
bool page_fault_is_returning(pid_t tid, const registers_t *registers)
{
    uint8_t prefix[2];
    if (!(registers->eflags & RESUME_FLAG) ||
        !proc_read_memory(tid, registers->rip, prefix, sizeof prefix))
        return false;
    bool repeats = prefix[0] == REP_PREFIX && prefix[1] != TWO_BYTE_OPCODE;
    return !repeats || registers->rdi % PAGE_SIZE < LINE_BYTES || registers->rsi % PAGE_SIZE == 0;
}

static bool is_privileged(const char *program)
{
    struct stat status;
    return (stat(program, &status) == 0 && status.st_mode & (S_ISUID | S_ISGID)) ||
           getxattr(program, "security.capability", NULL, 0) > 0;
}

/* The new image has run no instruction, and its stack holds its arguments and environment. The
 * thread is still inside the exec, whose result would overwrite a call's number in rax. */
void exec_again_if_privileged(pid_t tid)
{
    const uint64_t code = 0xb8 | SYS_execve << 8 | (uint64_t)SYSCALL_INSTRUCTION << 40; /* mov */
    struct path link = path_of("/proc/%d/exe", tid), program = {""};
    registers_t call;
    uint64_t argument_count;
    ssize_t length = readlink(link.text, program.text, PATH_MAX);
    if (length <= 0 || !is_privileged(link.text) ||
        !is_privileged(path_of("/proc/%d/root%s", tid, program.text).text) ||
        !registers_get(tid, &call) ||
        !proc_read_memory(tid, call.rsp, &argument_count, sizeof argument_count))
        return;
    call.rdi = call.rsp - (uint64_t)length - 1;
    call.rsi = call.rsp + sizeof(uint64_t);
    call.rdx = call.rsi + (argument_count + 1) * sizeof(uint64_t);
    struct iovec local = {program.text, (size_t)length + 1};
    struct iovec remote = {(void *)call.rdi, local.iov_len};
    if (process_vm_writev(tid, &local, 1, &remote, 1, 0) == length + 1 &&
        ptrace(PTRACE_POKETEXT, tid, call.rip, code) == 0)
        registers_set(tid, &call);
}
