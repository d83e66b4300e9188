/* export and follow: both print page after page, each of which names the next. */
#include "base/clock.h"
#include "base/encoding.h"
#include "cli/call.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "json/walk.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>

enum { POLL_WAIT_MS = 25000, LONGEST_PAUSE_MS = 10000 };

/* Where follow is. A loss ends it only at a cursor: one that was given, or that of a printed event.
 */
typedef enum { AT_BEGINNING, AT_OLDEST, AT_CURSOR } place;

typedef void line_writer(buffer *out, slice element);

static void add_parameter(buffer *path, const char *name, const char *value)
{
    if (!value)
        return;
    buffer_printf(path, "&%s=", name);
    percent_encode(path, slice_of(value));
}

/* Anything but a path, put after the origin, could send the token to another host. */
static bool get(call *request, const buffer *path, int64_t wait_ms)
{
    if (!path->length || *path->data != '/')
        return COMPLAIN("the reply is not from Tidings: it names no next page");
    call_prepare_get(request, buffer_slice(path), wait_ms);
    return call_perform(request) || COMPLAIN("%s", request->problem);
}

static bool print_page(const call *request, const char *list, line_writer *write_line)
{
    if (json_type_of(call_member(request, list)) != JSON_ARRAY)
        return COMPLAIN("the reply is not from Tidings: it has no %s", list);
    buffer lines = {0};
    slice element;
    for (slice rest = call_elements(request, list); json_next_element(&rest, &element);) {
        write_line(&lines, element);
        buffer_add_char(&lines, '\n');
    }
    bool printed = print(buffer_slice(&lines));
    buffer_free(&lines);
    return printed;
}

static bool read_next(const call *request, buffer *path)
{
    buffer_clear(path);
    return json_to_bytes(call_member(request, "next"), path);
}

/* The attempt of an item that is being worked on has not failed. */
static void write_failures(buffer *out, slice item)
{
    int64_t attempts = 0;
    json_to_integer(json_member(item, "attempts"), &attempts);
    attempts -= slice_is(json_member(item, "parked"), "false");
    if (attempts > 0)
        buffer_printf(out, ",\"attempts\":%" PRId64, attempts);
    if (slice_is(json_member(item, "state"), "\"dead\""))
        buffer_add_text(out, ",\"dead\":true");
}

/* Keeps the fields that a put takes. A delay becomes a time, which stays right in a file. */
static void write_item(buffer *out, slice item)
{
    static const char kept[] = "key keyBase64 value valueBase64 priority version error";
    size_t start = out->length;
    slice name, value, rest = json_type_of(item) == JSON_OBJECT ? json_inside(item) : SLICE("");
    int64_t delay_ms;
    buffer_add_char(out, '{');
    while (json_next_member(&rest, &name, &value)) {
        const char *comma = out->length > start + 1 ? "," : "";
        slice field = json_inside(name);
        if (slice_among(field, kept) && !(slice_is(field, "priority") && slice_is(value, "0")))
            buffer_printf(out, "%s%.*s:%.*s", comma, SLICE_ARGS(name), SLICE_ARGS(value));
        else if (slice_is(field, "readyInMs") && json_to_integer(value, &delay_ms))
            buffer_printf(out, "%s\"runAt\":%" PRId64, comma, clock_wall_ms() + delay_ms);
    }
    write_failures(out, item);
    buffer_add_char(out, '}');
}

int run_export(remote *queue, const options *chosen)
{
    call request;
    call_open(&request, queue);
    buffer path = {0};
    buffer_printf(&path, "%.*s/items?limit=1000", SLICE_ARGS(buffer_slice(&queue->path)));
    add_parameter(&path, "state", chosen->state);
    add_parameter(&path, "prefix", chosen->prefix);
    bool printed;
    do
        printed = get(&request, &path, 0) && print_page(&request, "items", write_item);
    while (printed && read_next(&request, &path));
    buffer_free(&path);
    call_close(&request);
    return printed ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void start_at(const call *request, const char *route, const char *from, buffer *path)
{
    buffer_clear(path);
    buffer_printf(path, "%.*s/%s?waitMs=%d", SLICE_ARGS(buffer_slice(&request->server->path)),
                  route, POLL_WAIT_MS);
    add_parameter(path, "from", from);
}

/* A start such as `now` is first turned into a cursor. Polled for as it is, it would mean a later
 * place each time that the poll was repeated, and the events in between would be missed. */
static bool find_cursor(call *request, const char *from, buffer *path)
{
    start_at(request, "poll-url", from, path);
    request->takes_text = true;
    bool found = get(request, path, 0);
    request->takes_text = false;
    buffer_clear(path);
    buffer_add(path, slice_trim(buffer_slice(&request->received)));
    return found;
}

static int report_reload(const call *request, buffer *path)
{
    read_next(request, path);
    slice query = buffer_slice(path), cursor = NO_SLICE;
    slice_split(&query, '?');
    while (query.data && !slice_eat(&cursor, SLICE("from=")))
        cursor = slice_split(&query, '&');
    slice_eat(&cursor, SLICE("from="));
    say("told to reload (%.*s): events were lost; rebuild your copy, then go on with --from %.*s",
        SLICE_BRIEF(call_member(request, "reason")), SLICE_BRIEF(cursor));
    return EXIT_RELOAD;
}

static void pause_as_asked(const call *request)
{
    int64_t pause_ms;
    if (slice_to_integer(call_member(request, "pleaseWait"), &pause_ms))
        poll(NULL, 0, pause_ms < LONGEST_PAUSE_MS ? (int)pause_ms : LONGEST_PAUSE_MS);
}

static int follow(call *request, buffer *path, place at)
{
    while (get(request, path, POLL_WAIT_MS) && print_page(request, "events", buffer_add)) {
        bool has_lost = slice_is(call_member(request, "pleaseReload"), "true");
        if (has_lost && at == AT_CURSOR)
            return report_reload(request, path);
        if (!has_lost && slice_is(call_member(request, "closed"), "true"))
            return EXIT_SUCCESS;
        if (has_lost && at == AT_BEGINNING)
            say("the board's first events are gone; starting at the oldest that is kept");
        else
            pause_as_asked(request);
        if (has_lost)
            start_at(request, "events", "oldest", path);
        else
            read_next(request, path);
        if (has_lost || call_elements(request, "events").length)
            at = has_lost ? AT_OLDEST : AT_CURSOR;
    }
    return EXIT_FAILURE;
}

int run_follow(remote *board, const options *chosen)
{
    call request;
    call_open(&request, board);
    buffer path = {0};
    place at = !chosen->from                    ? AT_BEGINNING
               : strcmp(chosen->from, "oldest") ? AT_CURSOR
                                                : AT_OLDEST;
    if (at != AT_CURSOR)
        start_at(&request, "events", at == AT_BEGINNING ? "0" : "oldest", &path);
    bool has_start = at != AT_CURSOR || find_cursor(&request, chosen->from, &path);
    int status = has_start ? follow(&request, &path, at) : EXIT_FAILURE;
    buffer_free(&path);
    call_close(&request);
    return status;
}
