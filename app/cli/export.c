/* export: prints a queue as the input of a put that gives the same queue back. Only a walk in key
 * order meets each key once, so it walks in that order, and then sorts the items by their places.
 */
#include "cli/commands.h"
#include "cli/pages.h"
#include "cli/spool.h"
#include "cli/terminal.h"
#include "json/walk.h"

#include <inttypes.h>
#include <stdlib.h>

/* Appends an object without its members that are null or false. Returns whether any is left. */
static bool write_changed(buffer *out, slice object)
{
    buffer_add_char(out, '{');
    size_t start = out->length;
    slice name, value, rest = json_type_of(object) == JSON_OBJECT ? json_inside(object) : SLICE("");
    while (json_next_member(&rest, &name, &value)) {
        if (slice_among(value, "null false"))
            continue;
        buffer_printf(out, "%s%.*s:", out->length > start ? "," : "", SLICE_ARGS(name));
        if (json_string_is(name, SLICE("perGroup")))
            write_changed(out, value);
        else
            buffer_add(out, value);
    }
    buffer_add_char(out, '}');
    return out->length > start + 1;
}

/* A default is left out, so that a restore does not end a pause or lift a limit of its queue. */
static bool spool_settings(call *request, spool *lines)
{
    static const unsigned char first[RANK_BYTES] = {0};
    buffer path = {0}, line = {0};
    buffer_printf(&path, "%.*s/settings", SLICE_ARGS(buffer_slice(&request->server->path)));
    bool goes_on = page_get(request, &path, 0);
    buffer_add_text(&line, "{\"settings\":");
    if (goes_on && write_changed(&line, buffer_slice(&request->reply))) {
        buffer_add_text(&line, "}\n");
        goes_on = spool_add(lines, first, buffer_slice(&line));
    }
    buffer_free(&path);
    buffer_free(&line);
    return goes_on;
}

static bool is_for_put(slice name, slice value)
{
    if (slice_is(name, "priority"))
        return !slice_is(value, "0");
    return slice_among(name, "key keyBase64 value valueBase64 group version error runAt");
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

static void write_item(buffer *out, slice item)
{
    buffer_add_char(out, '{');
    size_t start = out->length;
    slice name, value, rest = json_type_of(item) == JSON_OBJECT ? json_inside(item) : SLICE("");
    while (json_next_member(&rest, &name, &value))
        if (is_for_put(json_inside(name), value))
            buffer_printf(out, "%s%.*s:%.*s", out->length > start ? "," : "", SLICE_ARGS(name),
                          SLICE_ARGS(value));
    write_failures(out, item);
    buffer_add_text(out, "}\n");
}

/* A place is hexadecimal, so two of its digits go in a byte. */
static bool read_place(slice item, unsigned char rank[RANK_BYTES])
{
    slice place = json_member(item, "place");
    bool is_quoted = slice_eat(&place, SLICE("\""));
    slice digits = slice_span(&place, "0123456789abcdef");
    if (!is_quoted || !slice_is(place, "\"") || digits.length > 2 * RANK_BYTES)
        return COMPLAIN("the reply is not from Tidings: it has an item without a place");
    for (size_t i = 0; i < digits.length; i++) {
        int digit = digits.data[i] <= '9' ? digits.data[i] - '0' : digits.data[i] - 'a' + 10;
        rank[i / 2] |= (unsigned char)(i % 2 ? digit : digit << 4);
    }
    return true;
}

static bool spool_page(const call *request, spool *lines)
{
    buffer line = {0};
    slice items, item;
    bool goes_on = page_elements(request, "items", &items);
    while (goes_on && json_next_element(&items, &item)) {
        unsigned char rank[RANK_BYTES] = {0};
        line.length = 0;
        write_item(&line, item);
        goes_on = read_place(item, rank) && spool_add(lines, rank, buffer_slice(&line));
    }
    buffer_free(&line);
    return goes_on;
}

static bool spool_items(call *request, const options *chosen, spool *lines)
{
    buffer path = {0};
    buffer_printf(&path, "%.*s/items?limit=1000&place=true",
                  SLICE_ARGS(buffer_slice(&request->server->path)));
    page_add_parameter(&path, "state", chosen->state);
    page_add_parameter(&path, "prefix", chosen->prefix);
    page_add_parameter(&path, "group", chosen->group);
    bool goes_on;
    do
        goes_on = page_get(request, &path, 0) && spool_page(request, lines);
    while (goes_on && page_next(request, &path));
    buffer_free(&path);
    return goes_on;
}

/* Nothing is printed until all is read, so an outage leaves no file that looks like a backup. */
int run_export(remote *queue, const options *chosen)
{
    bool is_filtered = chosen->state || chosen->prefix || chosen->group;
    call request;
    call_open(&request, queue);
    spool lines;
    bool printed = spool_open(&lines) && (is_filtered || spool_settings(&request, &lines)) &&
                   spool_items(&request, chosen, &lines) && spool_print(&lines);
    spool_close(&lines);
    call_close(&request);
    return printed ? EXIT_SUCCESS : EXIT_FAILURE;
}
