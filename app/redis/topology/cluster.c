/* Which master of a Redis Cluster holds each slot. The map is read again by the clock, from each
 * node in turn, and mended at once by MOVED. */
#include "base/clock.h"
#include "base/memory.h"
#include "redis/connection/resp.h"
#include "redis/topology/kind.h"

#include <event2/event.h>
#include <stdlib.h>

enum {
    SLOT_COUNT = 16384,
    FIRST_SEARCH_POLL_MS = 5,
    HURRIED_REFRESH_MS = 200,
    CALM_REFRESH_MS = 2000,
};

typedef struct {
    topology topology;
    bool is_mapped;
    bool is_doubted; /* something suggests that the map is out of date */
    int64_t asked_ms;
    size_t next_to_ask; /* counts the nodes that can be asked */
    struct event *timer;
} cluster;

typedef struct {
    awaited_reply awaited;
    cluster *cluster;
    const redis_server *asked;
} map_request;

static cluster *cluster_of(topology *base)
{
    return OWNER_OF(base, cluster, topology);
}

/* CRC-16/XMODEM of the part in braces, or else of the whole key. */
static int slot_of(slice key)
{
    slice rest = key;
    slice_split(&rest, '{');
    slice tag = slice_split(&rest, '}');
    if (rest.data && tag.length)
        key = tag;
    uint16_t crc = 0;
    for (size_t i = 0; i < key.length; i++) {
        crc ^= (uint16_t)((unsigned char)key.data[i] << 8);
        for (int bit = 0; bit < 8; bit++)
            crc = (uint16_t)(crc << 1 ^ (crc & 0x8000 ? 0x1021 : 0));
    }
    return crc % SLOT_COUNT;
}

/* Sets each server's `lowest_slot`, and returns the lowest slot that has no master. */
static int find_lowest_slots(topology *self)
{
    int lowest_unserved = NO_SLOT;
    FOR_EACH_SERVER(node, &self->servers)
        node->lowest_slot = NO_SLOT;
    for (int slot = SLOT_COUNT - 1; slot >= 0; slot--)
        *(self->masters[slot] ? &self->masters[slot]->lowest_slot : &lowest_unserved) = slot;
    return lowest_unserved;
}

static int next_master(topology *self, int slot)
{
    int lowest_unserved = find_lowest_slots(self);
    while (++slot < SLOT_COUNT)
        if (slot == (self->masters[slot] ? self->masters[slot]->lowest_slot : lowest_unserved))
            return slot;
    return NO_SLOT;
}

/* A node that does not know its own address leaves the host out. */
static redis_server *named_node(topology *self, const redis_server *speaker, slice host,
                                int64_t port)
{
    redis_address address;
    if (!host.length)
        host = slice_of(speaker->connection->address.host);
    return address_set(&address, host, port) ? server_at(&self->servers, &address) : NULL;
}

static void read_range(topology *self, const redis_server *speaker, const redis_value *range)
{
    int64_t first = redis_integer(redis_item(range, 0)), last = redis_integer(redis_item(range, 1));
    const redis_value *place = redis_item(range, 2);
    redis_server *master = named_node(self, speaker, redis_bytes(redis_item(place, 0)),
                                      redis_integer(redis_item(place, 1)));
    for (int64_t slot = first; slot >= 0 && slot <= last && slot < SLOT_COUNT; slot++)
        self->masters[slot] = master;
}

/* A node that takes a slot over is up, even if it refused a connection a moment ago. */
static void note_handover(const redis_server *from, const redis_server *to)
{
    if (to && to != from)
        connection_try_again(to->connection);
}

static void read_map(cluster *self, const redis_server *speaker, const redis_value *ranges)
{
    topology *map = &self->topology;
    fault_set(&map->no_master, FAULT_UNAVAILABLE, "no master of the cluster serves this slot");
    if (!redis_count(ranges))
        return; /* a node that was reset, or has yet to join */
    redis_server **before = map->masters;
    map->masters = (redis_server **)memory_zeroed(SLOT_COUNT * sizeof(redis_server *));
    for (size_t i = 0; i < redis_count(ranges); i++)
        read_range(map, speaker, redis_item(ranges, i));
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        note_handover(before[slot], map->masters[slot]);
    free((void *)before);
    self->is_mapped = true;
}

static void on_map(awaited_reply *awaited, const redis_value *reply)
{
    map_request *request = OWNER_OF(awaited, map_request, awaited);
    cluster *self = request->cluster;
    const char *error = resp_error(reply);
    if (reply && !error)
        read_map(self, request->asked, reply);
    else if (error && !self->is_mapped)
        fault_set(&self->topology.no_master,
                  resp_error_among(error, "BUSY") ? FAULT_OVERLOADED : FAULT_UNAVAILABLE,
                  "CLUSTER SLOTS failed: %s", error);
    free(request);
}

/* Each in turn, so that one node's old view cannot last. */
static redis_server *choose_node_to_ask(cluster *self)
{
    redis_server *first = NULL;
    size_t index = 0;
    FOR_EACH_SERVER(node, &self->topology.servers) {
        if (!connection_has_room(node->connection))
            continue;
        if (index++ == self->next_to_ask) {
            self->next_to_ask++;
            return node;
        }
        first = first ? first : node;
    }
    self->next_to_ask = 1;
    return first;
}

static void fall_back_on_seeds(cluster *self)
{
    server_list *servers = &self->topology.servers;
    const redis_connection *seed = NULL;
    bool are_all_down = true;
    for (size_t i = servers->url->seed_count; i-- > 0;) {
        seed = server_at(servers, &servers->url->seeds[i])->connection;
        are_all_down = are_all_down && seed->is_down;
    }
    if (seed && are_all_down && !self->is_mapped)
        fault_set(&self->topology.no_master, FAULT_UNAVAILABLE,
                  "no node of the cluster can be used: %s", seed->failure.detail);
}

static void refresh(cluster *self)
{
    redis_server *node = choose_node_to_ask(self);
    if (!node) {
        fall_back_on_seeds(self);
        return;
    }
    self->is_doubted = false;
    self->asked_ms = clock_ms();
    map_request *request = memory_zeroed(sizeof *request);
    *request = (map_request){{.on_reply = on_map}, self, node};
    connection_send_words(node->connection, WORDS(SLICE("CLUSTER"), SLICE("SLOTS")),
                          &request->awaited);
}

/* Drops the nodes that hold no slot, and is true if every slot has a master that answers. */
static bool review_nodes(topology *self)
{
    bool is_whole = find_lowest_slots(self) == NO_SLOT, has_live_master = false;
    FOR_EACH_SERVER(node, &self->servers) {
        bool is_master = node->lowest_slot != NO_SLOT;
        bool answers = connection_has_room(node->connection);
        is_whole = is_whole && (!is_master || answers);
        has_live_master = has_live_master || (is_master && answers);
    }
    for (redis_server *node = TAILQ_FIRST(&self->servers.all), *next; node; node = next) {
        next = TAILQ_NEXT(node, in_list);
        if (has_live_master && node->lowest_slot == NO_SLOT && !node->open_calls)
            server_drop(node, "it holds no slot");
    }
    return is_whole;
}

static void on_timer(evutil_socket_t descriptor, short what, void *data)
{
    (void)descriptor, (void)what;
    cluster *self = data;
    bool is_calm = review_nodes(&self->topology) && !self->is_doubted;
    if (clock_ms() - self->asked_ms >= (is_calm ? CALM_REFRESH_MS : HURRIED_REFRESH_MS))
        refresh(self);
    timer_start(self->timer,
                self->topology.no_master.code ? HURRIED_REFRESH_MS : FIRST_SEARCH_POLL_MS);
}

/* Reads "MOVED 3999 10.0.0.2:6379". An IPv6 host comes without brackets. */
static redis_server *redirection_target(topology *self, const redis_server *from, const char *error)
{
    const char *space = strrchr(error, ' '), *colon = strrchr(error, ':');
    int64_t port = 0;
    if (!space || !colon || colon < space || !slice_to_integer(slice_of(colon + 1), &port))
        return NULL;
    return named_node(self, from, (slice){space + 1, (size_t)(colon - space - 1)}, port);
}

/* While a slot moves, Redis runs a script only where all its keys exist. Ours name keys that may
 * not exist at all, so they can get TRYAGAIN from both nodes until the whole slot has moved. */
static bool redirect(topology *self, const redis_server *from, int slot, const char *error,
                     redirection *result)
{
    if (resp_error_among(error, "MOVED CLUSTERDOWN"))
        cluster_of(self)->is_doubted = true;
    if (!resp_error_among(error, "MOVED ASK TRYAGAIN"))
        return false;
    *result = (redirection){redirection_target(self, from, error), resp_error_among(error, "ASK")};
    note_handover(from, result->target);
    if (result->target && resp_error_among(error, "MOVED"))
        self->masters[slot] = result->target;
    return true;
}

static void start(topology *base)
{
    cluster *self = cluster_of(base);
    self->timer = memory_checked(evtimer_new(base->servers.base, on_timer, self));
    timer_start(self->timer, 0);
}

static void stop(topology *base)
{
    event_free(cluster_of(base)->timer);
}

const topology_kind cluster_topology = {.size = sizeof(cluster),
                                        .slot_count = SLOT_COUNT,
                                        .start = start,
                                        .stop = stop,
                                        .slot_of = slot_of,
                                        .next_master = next_master,
                                        .redirect = redirect};
