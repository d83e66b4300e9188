/* The worker's subscribe-only connection. Any master will do, since a cluster passes every
 * message to every node. */
#pragma once

#include "redis/redis.h"
#include "redis/topology/servers.h"

typedef struct subscriber subscriber;

subscriber *subscriber_new(const server_list *);
void subscriber_free(subscriber *);

/* As redis_subscribe. */
redis_subscription *subscriber_add(subscriber *, slice channel, void (*hint)(void *),
                                   void *context);
