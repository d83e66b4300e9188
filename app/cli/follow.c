/* follow: prints a board's events, page after page. */
#include "cli/commands.h"
#include "cli/pages.h"
#include "cli/terminal.h"
#include "json/walk.h"

#include <poll.h>
#include <stdlib.h>

enum { POLL_WAIT_MS = 25000, LONGEST_PAUSE_MS = 10000 };

/* Where follow is. A loss ends it only at a cursor: one that was given, or that of a printed event.
 */
typedef enum { AT_BEGINNING, AT_OLDEST, AT_CURSOR } place;

static bool print_events(const call *request)
{
    slice events, event;
    if (!page_elements(request, "events", &events))
        return false;
    buffer lines = {0};
    while (json_next_element(&events, &event)) {
        buffer_add(&lines, event);
        buffer_add_char(&lines, '\n');
    }
    bool printed = print(buffer_slice(&lines));
    buffer_free(&lines);
    return printed;
}

static void start_at(const call *request, const char *route, const char *from, buffer *path)
{
    buffer_clear(path);
    buffer_printf(path, "%.*s/%s?waitMs=%d", SLICE_ARGS(buffer_slice(&request->server->path)),
                  route, POLL_WAIT_MS);
    page_add_parameter(path, "from", from);
}

/* A start such as `now` is first turned into a cursor. Polled for as it is, it would mean a later
 * place each time that the poll was repeated, and the events in between would be missed. */
static bool find_cursor(call *request, const char *from, buffer *path)
{
    start_at(request, "poll-url", from, path);
    request->takes_text = true;
    bool found = page_get(request, path, 0);
    request->takes_text = false;
    buffer_clear(path);
    buffer_add(path, slice_trim(buffer_slice(&request->received)));
    return found;
}

static int report_reload(const call *request, buffer *path)
{
    page_next(request, path);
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
    while (page_get(request, path, POLL_WAIT_MS) && print_events(request)) {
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
            page_next(request, path);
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
