/* Whatever its method, URL, Origin and Authorization, a request without a valid token reaches no
 * handler, and its refusal is well-formed JSON. The input is those four, one a line. There is no
 * Redis here, so a handler would crash. */
#include "fuzz.h"

#include "api/dispatch.h"
#include "auth/keyring.h"
#include "http/connection.h"
#include "json/input.h"

#include <event2/event.h>
#include <fastcgi.h>
#include <sys/socket.h>
#include <unistd.h>

#define SECRET "0123456789abcdef0123456789abcdef"

static connection_set set;
static int web_server;

static void connect_to_worker(void)
{
    static settings config;
    static keyring keys = {.settings = &config,
                           .secrets = {.lines = {{SECRET, sizeof SECRET - 1}}, .count = 1}};
    static const services offered = {.settings = &config, .keyring = &keys};
    config.base_path = SLICE("/live");
    config.allow_origin = (slice_list){{SLICE("https://a.test")}, 1};
    set = (connection_set){.events = event_base_new(),
                           .parser = fastcgi_parser_new(),
                           .services = &offered,
                           .dispatch = dispatch,
                           .crowded_at = SIZE_MAX};
    int ends[2];
    REQUIRE(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
    connection_open(&set, ends[0]);
    web_server = ends[1];
}

static void add_record(buffer *wire, int type, slice content)
{
    FCGI_Header header = {FCGI_VERSION_1, type, 0, 1, content.length >> 8, content.length, 0, 0};
    buffer_add(wire, (slice){(const char *)&header, sizeof header});
    buffer_add(wire, content);
}

static void add_param(buffer *params, const char *name, slice value)
{
    unsigned char lengths[] = {strlen(name), 0x80, 0, value.length >> 8, value.length};
    buffer_add(params, (slice){(const char *)lengths, sizeof lengths});
    buffer_add_text(params, name);
    buffer_add(params, value);
}

static void send_request(slice lines)
{
    static const char *const names[] = {"REQUEST_METHOD", "REQUEST_URI", "HTTP_ORIGIN",
                                        "HTTP_AUTHORIZATION"};
    buffer params = {0}, wire = {0};
    add_param(&params, "HTTP_HOST", SLICE("localhost"));
    for (size_t i = 0; i < COUNT_OF(names) && lines.data; i++)
        add_param(&params, names[i], slice_split(&lines, '\n'));
    add_record(&wire, FCGI_BEGIN_REQUEST, SLICE("\0\1\1\0\0\0\0\0"));
    add_record(&wire, FCGI_PARAMS, buffer_slice(&params));
    add_record(&wire, FCGI_PARAMS, NO_SLICE);
    add_record(&wire, FCGI_STDIN, NO_SLICE);
    REQUIRE(write(web_server, wire.data, wire.length) == (ssize_t)wire.length);
    buffer_free(&params);
    buffer_free(&wire);
}

/* A refusal is short enough for one record. */
static slice receive_reply(void)
{
    static char wire[FCGI_MAX_LENGTH];
    event_base_loop(set.events, EVLOOP_NONBLOCK);
    REQUIRE(read(web_server, wire, sizeof wire) > FCGI_HEADER_LEN && !set.open_requests);
    const FCGI_Header *header = (const FCGI_Header *)wire;
    return (slice){wire + sizeof *header, header->contentLengthB1 << 8 | header->contentLengthB0};
}

static void check_input(slice input)
{
    if (!set.events)
        connect_to_worker();
    if (contains(input, SLICE("/healthz")))
        return;
    send_request(input);
    slice reply = receive_reply();
    bool is_preflight = slice_eat(&input, SLICE("OPTIONS"));
    if (is_preflight && slice_eat(&reply, SLICE("Status: 204")))
        return;
    REQUIRE(slice_eat(&reply, SLICE("Status: 40")));
    while (!slice_is(slice_split(&reply, '\n'), "\r"))
        REQUIRE(reply.data);
    buffer body = {0};
    REQUIRE(reply.length ? json_value_read(&body, reply, &(fault){0})
                         : slice_eat(&input, SLICE("HEAD")));
    buffer_free(&body);
}
