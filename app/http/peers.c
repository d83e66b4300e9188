#include "http/peers.h"

#include "report/log.h"

#include <arpa/inet.h>
#include <stdlib.h>

#define VARIABLE "FCGI_WEB_SERVER_ADDRS"

static bool read_address(slice text, struct in6_addr *address)
{
    char written[INET6_ADDRSTRLEN + 8];
    const char *prefix = memchr(text.data, ':', text.length) ? "" : "::ffff:";
    snprintf(written, sizeof written, "%s%.*s", prefix, SLICE_ARGS(text));
    return memchr(text.data, *prefix ? '.' : ':', text.length) &&
           inet_pton(AF_INET6, written, address) == 1;
}

bool peers_read_variable(peer_list *self, fault *why)
{
    self->count = 0;
    for (slice rest = slice_trim(slice_of(getenv(VARIABLE))); rest.length;) {
        slice text = slice_trim(slice_split(&rest, ','));
        if (self->count == MAX_REPEATS || !read_address(text, &self->addresses[self->count++]))
            return FAIL(why, FAULT_INVALID_ARGUMENT,
                        VARIABLE " takes up to %d IP addresses, with commas between; not \"%.*s\"",
                        MAX_REPEATS, SLICE_BRIEF(text));
    }
    return true;
}

static struct in6_addr address_of(const struct sockaddr_storage *peer)
{
    if (peer->ss_family == AF_INET6)
        return ((const struct sockaddr_in6 *)peer)->sin6_addr;
    struct in6_addr mapped = {.s6_addr = {[10] = 0xFF, [11] = 0xFF}};
    memcpy(mapped.s6_addr + 12, &((const struct sockaddr_in *)peer)->sin_addr, 4);
    return mapped;
}

bool peers_allow(const peer_list *self, const struct sockaddr_storage *peer)
{
    if (!self->count || peer->ss_family == AF_UNIX)
        return true;
    struct in6_addr address = address_of(peer);
    for (size_t i = 0; i < self->count; i++)
        if (IN6_ARE_ADDR_EQUAL(&address, &self->addresses[i]))
            return true;
    char text[INET6_ADDRSTRLEN];
    log_throttled(LOG_WARN, "peer_refused",
                  "closed a connection from %s, which is not in " VARIABLE,
                  inet_ntop(AF_INET6, &address, text, sizeof text));
    return false;
}
