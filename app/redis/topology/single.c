/* One address, which is always taken for the master. */
#include "redis/topology/kind.h"

static void start(topology *self)
{
    self->masters[0] = server_at(&self->servers, &self->servers.url->seeds[0]);
}

const topology_kind single_topology = {.size = sizeof(topology), .slot_count = 1, .start = start};
