/* What single.c, sentinel.c and cluster.c each provide. Each embeds a `topology` in its own struct,
 * and keeps `masters` up to date. Others use topology.h. */
#pragma once

#include "redis/topology/servers.h"

typedef struct topology topology;

enum { NO_SLOT = -1 };

/* What a cluster's refusal asks of a call. */
typedef struct {
    redis_server *target; /* NULL: try again in a moment */
    bool is_temporary;    /* ASK: for this call alone, which must be sent after ASKING */
} redirection;

typedef struct {
    size_t size; /* of the struct that starts with the topology */
    int slot_count;
    void (*start)(topology *);

    /* The rest are optional, and as in topology.h. */
    void (*stop)(topology *);
    int (*slot_of)(slice key);
    int (*next_master)(topology *, int slot);
    bool (*redirect)(topology *, const redis_server *from, int slot, const char *error,
                     redirection *);
    const char *(*seed_trouble)(const topology *, size_t index);
} topology_kind;

struct topology {
    const topology_kind *kind;
    server_list servers;
    redis_server **masters; /* for each slot; NULL where there is none */
    /* Why a slot may have no master. While it is FAULT_NONE, the first search is on. */
    fault no_master;
};

extern const topology_kind single_topology, sentinel_topology, cluster_topology;
