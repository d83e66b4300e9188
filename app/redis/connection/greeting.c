#include "redis/connection/greeting.h"

#include "redis/connection/resp.h"

#define UNFIT(why, ...) FAIL(why, FAULT_UNAVAILABLE, __VA_ARGS__)

enum { OLDEST_MAJOR_VERSION = 7 }; /* scripts declare their flags on their first line */

/* A server that turns a connection away says so once, and that seems to answer the first command,
 * whichever it was. A busy one refuses only some commands. */
static bool check_admitted(const char *error, fault *why)
{
    if (strstr(error, "ERR max number of clients") == error)
        return UNFIT(why, "it has as many clients as its maxclients allows");
    if (resp_error_among(error, "DENIED"))
        return UNFIT(why, "it is in protected mode, and takes no client from another host");
    return !resp_error_among(error, "BUSY") || FAIL(why, FAULT_OVERLOADED, "%s", error);
}

bool greeting_check_login(const redis_value *reply, const redis_url *url, bool wants_sentinel,
                          fault *why)
{
    const char *error = resp_error(reply);
    if (!error)
        return true;
    if (!check_admitted(error, why))
        return false;
    /* Sentinels with no login of their own are offered the master's, and may well not want one. */
    if (wants_sentinel && redis_url_login(url, true) == &url->login)
        return true;
    /* A server without AUTH repeats its arguments in the error. */
    bool echoes = strstr(error, "unknown command");
    return UNFIT(why, "it refused the user or password: %s", echoes ? "it has no AUTH" : error);
}

static bool refuse_for(const char *error, const char *what_failed, fault *why)
{
    if (!check_admitted(error, why))
        return false;
    if (resp_error_among(error, "NOAUTH"))
        return UNFIT(why, "it wants a password (NOAUTH), and the URL has none that it accepts");
    return UNFIT(why, "%s%s", what_failed, error);
}

bool greeting_check_select(const redis_value *reply, fault *why)
{
    const char *error = resp_error(reply);
    return !error || refuse_for(error, "it refused the database number: ", why);
}

static bool check_mode(slice mode, const char *wanted, const redis_url *url, fault *why)
{
    const char *scheme = url->uses_tls ? "rediss" : "redis";
    if (slice_is(mode, wanted))
        return true;
    if (slice_is(mode, "cluster"))
        return UNFIT(why, "it is a cluster node, so the URL must start with %s+cluster://", scheme);
    if (slice_is(mode, "sentinel"))
        return UNFIT(why, "it is a sentinel, so the URL must start with %s+sentinel://", scheme);
    if (slice_is(mode, "standalone"))
        return UNFIT(why, "it is a single server, so the URL must start with %s://", scheme);
    return UNFIT(why, "it does not answer as Redis does");
}

static bool check_version(slice version, fault *why)
{
    int64_t major = 0;
    slice rest = version;
    if (slice_to_integer(slice_split(&rest, '.'), &major) && major >= OLDEST_MAJOR_VERSION)
        return true;
    return UNFIT(why, "version %.*s is too old: Tidings needs Redis %d or later",
                 SLICE_BRIEF(version), OLDEST_MAJOR_VERSION);
}

bool greeting_check_hello(const redis_value *hello, const redis_url *url, bool wants_sentinel,
                          fault *why)
{
    const char *error = resp_error(hello);
    if (error && strstr(error, "unknown command"))
        return UNFIT(why, "it is too old: Tidings needs Redis %d or later", OLDEST_MAJOR_VERSION);
    if (error)
        return refuse_for(error, "", why);
    slice mode = resp_field(hello, "mode");
    if (wants_sentinel)
        return check_mode(mode, "sentinel", url, why);
    bool is_cluster = url->topology == TOPOLOGY_CLUSTER;
    /* A proxy that shards may pass on what one of its nodes says. */
    bool may_be_node = is_cluster || (url->has_hash_tags && slice_is(mode, "cluster"));
    if (!check_mode(mode, may_be_node ? "cluster" : "standalone", url, why) ||
        !check_version(resp_field(hello, "version"), why))
        return false;
    /* A replica's reads may be stale. In a cluster it redirects them by itself. */
    if (!is_cluster && !slice_is(resp_field(hello, "role"), "master"))
        return UNFIT(why, "it is a read-only replica, not the master");
    return true;
}
