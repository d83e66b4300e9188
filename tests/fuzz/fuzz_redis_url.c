/* An accepted URL can be connected to, any password survives escaping, and no refusal gives the
 * password away. */
#include "fuzz.h"

#include "base/encoding.h"
#include "redis/connection/url.h"

#include <sys/un.h>

#define TELLTALE "hunter2"

static void check_address(const redis_address *address)
{
    size_t length = strnlen(address->host, HOST_SIZE);
    REQUIRE(length && length < HOST_SIZE && address->port >= 0 && address->port <= UINT16_MAX);
    if (!address->port)
        REQUIRE(*address->host == '/' && length < sizeof((struct sockaddr_un){0}.sun_path));
}

static void check_url(slice text)
{
    redis_url url;
    fault why = {0};
    if (!redis_url_parse(&url, text, &why)) {
        REQUIRE(explains(&why) && !strstr(why.detail, TELLTALE));
        return;
    }
    REQUIRE(url.seed_count >= 1 && url.seed_count <= MAX_SEEDS && url.database >= 0);
    REQUIRE(url.topology != TOPOLOGY_SINGLE || url.seed_count == 1);
    REQUIRE(url.topology != TOPOLOGY_CLUSTER || url.database == 0);
    REQUIRE((url.topology == TOPOLOGY_SENTINEL) == (*url.master_name != '\0'));
    REQUIRE(url.topology != TOPOLOGY_CLUSTER || url.has_hash_tags);
    for (size_t i = 0; i < url.seed_count; i++)
        check_address(&url.seeds[i]);
}

static void check_as_password(slice password)
{
    buffer text = {0};
    buffer_add_text(&text, "redis://user:");
    percent_encode(&text, password);
    buffer_add_text(&text, "@localhost:7000/3");
    redis_url url;
    bool fits = password.length < URL_PART_SIZE && !contains(password, SLICE("\0"));
    REQUIRE(redis_url_parse(&url, buffer_slice(&text), &(fault){0}) == fits);
    if (fits) {
        REQUIRE(slice_is(password, url.login.password) && !strcmp(url.login.user, "user"));
        REQUIRE(!strcmp(url.seeds[0].host, "localhost") && url.seeds[0].port == 7000);
    }
    buffer_free(&text);
}

static void check_input(slice input)
{
    check_url(input);
    check_as_password(input);
}
