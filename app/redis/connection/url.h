/* Redis URLs; app/docs/scaling.md lists their forms. */
#pragma once

#include "base/fault.h"
#include "base/slice.h"

enum { MAX_SEEDS = 16, HOST_SIZE = 256, URL_PART_SIZE = 513 };

typedef enum { TOPOLOGY_SINGLE, TOPOLOGY_SENTINEL, TOPOLOGY_CLUSTER } topology_type;

typedef struct {
    char host[HOST_SIZE]; /* the path of a unix socket when `port` is 0 */
    int port;
} redis_address;

typedef struct {
    char user[URL_PART_SIZE];
    char password[URL_PART_SIZE];
} redis_login;

typedef struct {
    topology_type topology;
    bool uses_tls;
    bool has_hash_tags; /* always, in a cluster */
    redis_address seeds[MAX_SEEDS];
    size_t seed_count;
    redis_login login;
    redis_login sentinel_login;
    char master_name[URL_PART_SIZE];
    int64_t database;
} redis_url;

/* No detail quotes the URL, since any part of a mistyped one may be the password. */
bool redis_url_parse(redis_url *, slice text, fault *why);

/* A sentinel with no login of its own is given the master's. */
const redis_login *redis_url_login(const redis_url *, bool for_sentinel);

/* Fails on a host that is no name or IP address, and on a port out of range. */
bool address_set(redis_address *, slice host, int64_t port);
bool address_equal(const redis_address *, const redis_address *);

typedef struct {
    char text[HOST_SIZE + 16];
} address_label;

address_label address_describe(const redis_address *);
