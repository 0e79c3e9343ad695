/* System calls that a signal or a stop would cut short, made thousands of times between bits of
 * work. Each must do what it does in a process that nobody watches. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

#define SECONDS 0.15
enum {
    BYTES = 1 << 20
};

static char sent[BYTES], received[BYTES];

static void wait_with_time_outs(char **arguments)
{
    (void)arguments;
    int poller = epoll_create1(0), pair[2];
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 1}, sizeof(struct timeval));
    for (int i = 0; i < 2000; i++) {
        SPIN(20000);
        REQUIRE(sigtimedwait(&all, NULL, &(struct timespec){0, 1000}) < 0 && errno == EAGAIN);
        SPIN(20000);
        REQUIRE(epoll_wait(poller, &(struct epoll_event){0}, 1, i % 16 == 0) == 0);
        REQUIRE(i % 64 || (read(pair[0], received, 1) < 0 && errno == EAGAIN));
    }
}

/* The handler's full mask stays, since the jump does not restore the old one. */
static sigjmp_buf back;

static void jump_back(int number)
{
    siglongjmp(back, number);
}

static void wait_with_open_mask(char **arguments)
{
    (void)arguments;
    struct sigaction action = {.sa_handler = jump_back};
    sigset_t none;
    sigemptyset(&none);
    sigfillset(&action.sa_mask);
    sigaction(SIGUSR1, &action, NULL);
    if (sigsetjmp(back, 0) == 0)
        raise(SIGUSR1);
    FOR_CPU_SECONDS (SECONDS) {
        SPIN(2000000);
        REQUIRE(pselect(0, NULL, NULL, NULL, &(struct timespec){0, 100000}, &none) == 0);
    }
}

static void fill(void)
{
    for (size_t i = 0; i < BYTES; i++)
        sent[i] = (char)(i * i >> 7);
}

static long send_somehow(int fd, int file, int way)
{
    struct iovec parts[] = {{sent, 100001}, {NULL, 0}, {sent + 100001, BYTES - 100001}};
    switch (way) {
    case 0:
        return write(fd, sent, BYTES);
    case 1:
        return writev(fd, parts, 3);
    case 2:
        return send(fd, sent, BYTES, 0);
    case 3:
        return sendmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 3}, 0);
    default:
        return sendfile(fd, file, &(off_t){0}, BYTES);
    }
}

/* From a pipe, any part may come. */
static long receive_somehow(int fd, int is_socket, int round)
{
    struct iovec parts[] = {{received, 777}, {received + 777, BYTES - 777}};
    if (is_socket)
        return round % 2
                   ? recv(fd, received, BYTES, MSG_WAITALL)
                   : recvmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_WAITALL);
    long done = 0;
    for (long got; done < BYTES && (got = read(fd, received + done, BYTES - done)); done += got)
        REQUIRE(got > 0);
    return done;
}

static void transfer(const int pair[2], int is_socket)
{
    int file = memfd_create("sent", 0), status;
    fill();
    REQUIRE(write(file, sent, BYTES) == BYTES);
    pid_t reader = fork();
    if (reader == 0) {
        close(pair[1]);
        for (long got, round = 0; (got = receive_somehow(pair[0], is_socket, (int)round)); round++)
            REQUIRE(got == BYTES && memcmp(sent, received, BYTES) == 0);
        _exit(0);
    }
    close(pair[0]);
    int round = 0;
    FOR_CPU_SECONDS (SECONDS)
        REQUIRE(send_somehow(pair[1], file, round++ % (is_socket ? 5 : 2)) == BYTES);
    close(pair[1]);
    REQUIRE(waitpid(reader, &status, 0) == reader && status == 0);
}

static void write_to_pipe(char **arguments)
{
    (void)arguments;
    int pair[2];
    REQUIRE(pipe(pair) == 0);
    transfer(pair, 0);
}

static void write_to_socket(char **arguments)
{
    (void)arguments;
    int pair[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    transfer(pair, 1);
}

static void read_devices(char **arguments)
{
    (void)arguments;
    int zeros = open("/dev/zero", O_RDONLY), noise = open("/dev/urandom", O_RDONLY);
    FOR_CPU_SECONDS (SECONDS) {
        REQUIRE(read(noise, received, BYTES / 8) == BYTES / 8);
        REQUIRE(getrandom(received, BYTES / 8, 0) == BYTES / 8);
        REQUIRE(read(zeros, received, BYTES) == BYTES && !received[BYTES / 8 - 1]);
    }
}

/* These are short by nature, and must neither be joined nor wait for more. */
static void stay_short(char **arguments)
{
    (void)arguments;
    int datagrams[2], pipeline[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_DGRAM, 0, datagrams) == 0 && pipe(pipeline) == 0);
    FOR_CPU_SECONDS (SECONDS) {
        REQUIRE(send(datagrams[1], sent, 10, 0) == 10 && send(datagrams[1], sent, 20, 0) == 20);
        REQUIRE(recv(datagrams[0], received, 100, MSG_WAITALL) == 10);
        REQUIRE(recv(datagrams[0], received, 100, MSG_WAITALL) == 20);
        REQUIRE(write(pipeline[1], sent, 10) == 10 && read(pipeline[0], received, 100) == 10);
    }
}

/* A write that has moved some bytes returns their count, and raises no SIGPIPE. */
static void lose_the_reader(char **arguments)
{
    (void)arguments;
    for (int i = 0, pair[2]; i < 40; i++) {
        REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
        if (fork() == 0)
            _exit(recv(pair[0], received, BYTES / 2, MSG_WAITALL) != BYTES / 2);
        close(pair[0]);
        long written = write(pair[1], sent, BYTES);
        REQUIRE(written >= BYTES / 2 && written < BYTES);
        close(pair[1]);
        wait(NULL);
    }
}

static void do_nothing(int number)
{
    (void)number;
}

/* Nobody reads, so only the application's own signal can end the write. */
static void be_interrupted(char **arguments)
{
    (void)arguments;
    int pair[2];
    REQUIRE(pipe(pair) == 0);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    ualarm(500, 500);
    for (int i = 0; i < 400; i++) {
        long written = write(pair[1], sent, BYTES);
        REQUIRE(written > 0 ? written < BYTES : errno == EINTR);
        REQUIRE(written < 0 || read(pair[0], received, BYTES) == written);
    }
}

static const struct mode modes[] = {
    {"time-outs", wait_with_time_outs},
    {"open-mask", wait_with_open_mask},
    {"pipe", write_to_pipe},
    {"socket", write_to_socket},
    {"devices", read_devices},
    {"short-by-nature", stay_short},
    {"own-signal", be_interrupted},
    {"lost-reader", lose_the_reader},
};

MAIN_WITH(modes)
