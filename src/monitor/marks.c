#include "monitor/marks.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/map.h"

bool mark_is_phase(const struct mark *mark)
{
    return isnan(mark->value);
}

void mark_end_texts(struct mark *mark)
{
    mark->jobid[MARK_TEXT_BYTES - 1] = mark->text[MARK_TEXT_BYTES - 1] = '\0';
}

void mark_add_reading(struct readings *out, const struct mark *mark, bool goes_on)
{
    bool is_phase = mark_is_phase(mark);
    if (*mark->text)
        readings_add(
            out, is_phase ? METRIC_PHASE : METRIC_MERIT,
            readings_labels(out, "jobid", mark->jobid, is_phase ? "marker" : "name", mark->text),
            is_phase ? goes_on : mark->value);
}

static struct sockaddr_un address_of(const char *run)
{
    struct sockaddr_un address = {AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "firn-marks-%016" PRIx64,
             run ? hash_bytes(run, strlen(run)) : 0);
    return address;
}

int marks_listen(const char *run, struct error *err)
{
    struct sockaddr_un address = address_of(run);
    int listener = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener >= 0 &&
        setsockopt(listener, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) == 0 &&
        bind(listener, (struct sockaddr *)&address, sizeof address) == 0)
        return listener;
    error_errno(err, "cannot listen for annotations");
    if (listener >= 0)
        close(listener);
    return -1;
}

bool marks_receive(int listener, struct mark *mark, uid_t *sender)
{
    /* Room for the credentials alone, so that no descriptor can be slipped in. */
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
    struct msghdr message = {.msg_iov = &(struct iovec){mark, sizeof *mark},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    if (recvmsg(listener, &message, MSG_TRUNC) != sizeof *mark)
        return false;
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (!header || header->cmsg_type != SCM_CREDENTIALS)
        return false;
    struct ucred credentials;
    memcpy(&credentials, CMSG_DATA(header), sizeof credentials);
    *sender = credentials.uid;
    mark_end_texts(mark);
    return true;
}

static bool send_datagram(const char *run, const void *bytes, size_t size, int flags)
{
    struct sockaddr_un address = address_of(run);
    int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (sender < 0)
        return false;
    setsockopt(sender, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){1}, sizeof(struct timeval));
    bool sent = sendto(sender, bytes, size, MSG_NOSIGNAL | flags, (struct sockaddr *)&address,
                       sizeof address) == (ssize_t)size;
    close(sender);
    return sent;
}

bool marks_send(const char *run, const struct mark *mark)
{
    return send_datagram(run, mark, sizeof *mark, 0);
}

void marks_nudge(const char *run)
{
    send_datagram(run, "", 1, MSG_DONTWAIT);
}
