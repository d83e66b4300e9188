#include "base/write.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

bool write_all(int descriptor, slice bytes)
{
    for (size_t done = 0; done < bytes.length;) {
        ssize_t count = write(descriptor, bytes.data + done, bytes.length - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno == EAGAIN) /* whoever shares the pipe may have made it non-blocking */
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        else
            return false;
    }
    return true;
}
