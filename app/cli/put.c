/* put: sends the input in batches, one at a time and in order. So when it stops, every item before
 * the one that it names is stored, and none after it. */
#include "base/clock.h"
#include "base/memory.h"
#include "cli/call.h"
#include "cli/commands.h"
#include "cli/formats.h"
#include "cli/input.h"
#include "cli/splitter.h"
#include "cli/terminal.h"
#include "json/input.h"
#include "json/limits.h"
#include "json/walk.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BATCH_BYTES = 512 * KIB,
    LONGEST_SHOWN_BYTES = 200,
    LINGER_MS = 20, /* how long an item waits for company when the input is slow */
};

typedef struct {
    call request;
    const char *unit; /* what the input's places are called; NULL for an item from arguments */
    buffer batch;     /* items one after another */
    size_t count;
    size_t starts[MAX_BATCH + 1], lines[MAX_BATCH];
    int64_t send_at_ms;
    size_t stored, dropped;
} sender;

static bool stop_at(const sender *self, size_t line, const char *problem)
{
    if (!self->unit)
        return COMPLAIN("%s", problem);
    say("%s %zu: %s", self->unit, line, problem);
    return COMPLAIN("%zu %s stored, all before that %s", self->stored,
                    self->stored == 1 ? "item was" : "items were", self->unit);
}

static bool report_failure(const sender *self, size_t first, size_t count)
{
    const call *request = &self->request;
    /* To the server, an item that is sent alone is the first. */
    static const char alone[] = "item 1 ";
    const char *text = request->problem, *number = count == 1 ? strstr(text, alone) : NULL;
    char *problem = NULL;
    if (number && asprintf(&problem, "%.*sthe item %s", (int)(number - text), text,
                           number + strlen(alone)) < 0)
        problem = NULL;
    stop_at(self, self->lines[first], problem ? problem : text);
    free(problem);
    if (request->is_in_doubt)
        say("%zu %s sent without an answer, and may have been stored", count,
            count == 1 ? "item was" : "more items were");
    return false;
}

static bool count_results(sender *self, size_t count)
{
    size_t results = 0;
    slice result;
    for (slice rest = call_elements(&self->request, "results");
         json_next_element(&rest, &result);) {
        self->dropped += slice_among(result, "\"stale\" \"skipped\"");
        results++;
    }
    if (results != count)
        return COMPLAIN("the reply is not from Tidings: it has no result for each item");
    self->stored += count;
    if (self->dropped)
        show_progress("%zu stored, less %zu stale or skipped", self->stored, self->dropped);
    else
        show_progress("%zu stored", self->stored);
    return true;
}

/* A batch is stored whole or not at all, so one that is refused for what it holds is halved until
 * the item to blame stands alone. */
static bool send_items(sender *self, size_t first, size_t count)
{
    call *request = &self->request;
    size_t start = self->starts[first];
    request->body.length = 0;
    buffer_add(&request->body,
               (slice){self->batch.data + start, self->starts[first + count] - start});
    call_prepare_post(request, "items", 0);
    call_make_repeatable(request);
    if (call_perform(request))
        return count_results(self, count);
    bool blames_items = request->status == 400 || request->status == 413 || request->status == 507;
    if (count == 1 || !blames_items || request->is_in_doubt)
        return report_failure(self, first, count);
    return send_items(self, first, count / 2) &&
           send_items(self, first + count / 2, count - count / 2);
}

static bool flush(sender *self)
{
    bool sent = !self->count || send_items(self, 0, self->count);
    self->count = self->batch.length = 0;
    return sent;
}

static bool add_item(void *context, slice item, size_t line)
{
    sender *self = context;
    if (!self->count)
        self->send_at_ms = clock_ms() + LINGER_MS;
    buffer_add(&self->batch, item);
    self->lines[self->count++] = line;
    self->starts[self->count] = self->batch.length;
    return (self->count < MAX_BATCH && self->batch.length < BATCH_BYTES) || flush(self);
}

static bool stop_at_bad_input(sender *self, size_t line, const fault *why)
{
    return why->code != FAULT_NONE && flush(self) && stop_at(self, line, why->detail);
}

static bool stop_at_bad_item(sender *self, splitter *items)
{
    if (items->stray.data)
        fault_set(&items->why, items->why.code, "%s",
                  mistake_in_items(items->stray, items->in_array, items->has_items));
    return stop_at_bad_input(self, items->line, &items->why);
}

static bool send_input(sender *self, input *source, splitter *items)
{
    while (!source->has_ended) {
        if (self->count && !input_is_ready(self->send_at_ms - clock_ms()) && !flush(self))
            return false;
        slice piece;
        fault why;
        bool was_read = input_read(source, &piece, &why);
        if (!splitter_feed(items, piece))
            return stop_at_bad_item(self, items);
        if (!was_read)
            return stop_at_bad_input(self, items->line_breaks + 1, &why);
    }
    return splitter_finish(items) ? flush(self) : stop_at_bad_item(self, items);
}

static int put_input(sender *self, const options *chosen)
{
    splitter items = {.on_item = add_item, .context = self, .judge_line = mistake_in_key};
    items.mode = chosen->null ? SPLIT_NULL : chosen->lines ? SPLIT_LINES : SPLIT_JSON;
    input *source = memory_zeroed(sizeof *source);
    source->is_text = !chosen->null;
    self->unit = chosen->null ? "key" : "line";
    if (isatty(STDIN_FILENO))
        say("reading %s from the terminal; Ctrl-D ends",
            items.mode == SPLIT_JSON ? "JSON items" : "keys");
    bool sent = send_input(self, source, &items);
    splitter_free(&items);
    input_free(source);
    free(source);
    return sent ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int put_one(sender *self, const char *key, const char *json)
{
    buffer value = {0}, item = {0};
    fault why;
    int status = EXIT_USAGE;
    if (!json || json_value_read(&value, slice_of(json), &why)) {
        item_write(&item, slice_of(key), json ? buffer_slice(&value) : NO_SLICE);
        bool sent = add_item(self, buffer_slice(&item), 1) && flush(self);
        status = sent ? EXIT_SUCCESS : EXIT_FAILURE;
    } else {
        say("the value must be JSON, where text is written '\"text\"': %s", why.detail);
    }
    buffer_free(&value);
    buffer_free(&item);
    return status;
}

/* In a shell's quotes; or a stand-in, if a message would cut it or change it. */
static void add_quoted(buffer *out, slice text)
{
    bool can_show = text.length <= LONGEST_SHOWN_BYTES;
    for (size_t i = 0; i < text.length; i++)
        can_show &= !iscntrl((unsigned char)text.data[i]);
    text = can_show ? text : SLICE("…");
    buffer_add_char(out, '\'');
    for (size_t i = 0; i < text.length; i++)
        buffer_add(out, text.data[i] == '\'' ? SLICE("'\\''") : (slice){text.data + i, 1});
    buffer_add_char(out, '\'');
}

static int refuse_json_as_key(const remote *queue, slice text)
{
    buffer json = {0}, quoted = {0}, url = {0};
    fault why;
    bool is_valid = json_value_read(&json, text, &why);
    slice given = is_valid ? buffer_slice(&json) : SLICE("{\"key\":\"a\",\"value\":1}");
    bool is_item = *given.data == '[' || json_member(given, "key").data ||
                   json_member(given, "keyBase64").data;
    add_quoted(&quoted, given);
    buffer_printf(&url, "%.*s%.*s%c", SLICE_ARGS(buffer_slice(&queue->origin)),
                  SLICE_ARGS(buffer_slice(&queue->path)), 0);
    say("the argument after the URL is the key, but this one is JSON%s%s",
        is_valid ? "" : " with a mistake: ", is_valid ? "" : why.detail);
    if (is_item)
        say("to put it as an item: printf %%s %.*s | tidings put %s",
            SLICE_ARGS(buffer_slice(&quoted)), url.data);
    else
        say("to put it as a value: tidings put %s KEY %.*s", url.data,
            SLICE_ARGS(buffer_slice(&quoted)));
    say("if it really is the key, write -- before it");
    buffer_free(&json);
    buffer_free(&quoted);
    buffer_free(&url);
    return EXIT_USAGE;
}

int run_put(remote *queue, const options *chosen)
{
    const char *key = chosen->operands[1];
    if (chosen->lines + chosen->null + (key != NULL) > 1) {
        say("give only one of KEY, --lines and --null");
        return EXIT_USAGE;
    }
    if (key && !chosen->key_is_literal && looks_like_item(slice_of(key)))
        return refuse_json_as_key(queue, slice_of(key));
    sender self = {0};
    call_open(&self.request, queue);
    int status = key ? put_one(&self, key, chosen->operands[2]) : put_input(&self, chosen);
    buffer_free(&self.batch);
    call_close(&self.request);
    return status;
}
