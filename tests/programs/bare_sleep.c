/* Sleeps in syscall(), which on aarch64 keeps its return address in a register. */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int main(void)
{
    return syscall(SYS_nanosleep, &(struct timespec){.tv_sec = 1}, NULL) != 0;
}
