/* export: prints a queue as the input of a put that gives the same queue back. Only a walk in key
 * order meets each key once, so it walks in that order, and then sorts the items by their places.
 */
#include "cli/commands.h"
#include "cli/pages.h"
#include "cli/restore.h"
#include "cli/spool.h"
#include "json/walk.h"

#include <stdlib.h>

static bool is_default(slice quoted_name, slice value)
{
    return slice_among(value, slice_is(quoted_name, "\"history\"") ? "1000" : "null false");
}

/* Appends settings without those that are at their defaults. Returns whether any is left. */
static bool write_changed(buffer *out, slice object)
{
    buffer_add_char(out, '{');
    size_t start = out->length;
    slice name, value, rest = json_type_of(object) == JSON_OBJECT ? json_inside(object) : SLICE("");
    while (json_next_member(&rest, &name, &value)) {
        if (is_default(name, value))
            continue;
        buffer_printf(out, "%s%.*s:", out->length > start ? "," : "", SLICE_ARGS(name));
        if (json_type_of(value) == JSON_OBJECT)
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

static bool spool_page(const call *request, spool *lines)
{
    slice items, item;
    bool goes_on = page_elements(request, "items", &items);
    while (goes_on && json_next_element(&items, &item))
        goes_on = restore_spool_item(lines, item);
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
