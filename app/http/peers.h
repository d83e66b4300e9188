/* FCGI_WEB_SERVER_ADDRS, FastCGI's own variable for the addresses that may connect over TCP. A unix
 * socket is guarded by its permissions instead. */
#pragma once

#include "base/fault.h"
#include "config/settings.h"

#include <netinet/in.h>

/* An empty list lets everyone in. IPv4 addresses are kept in their IPv6 form. */
typedef struct {
    struct in6_addr addresses[MAX_REPEATS];
    size_t count;
} peer_list;

bool peers_read_variable(peer_list *, fault *why);

/* Logs a peer that is not allowed. */
bool peers_allow(const peer_list *, const struct sockaddr_storage *peer);
