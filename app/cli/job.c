#include "cli/job.h"

#include "base/clock.h"
#include "base/encoding.h"
#include "base/invariant.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "json/input.h"
#include "json/walk.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

static bool add_base64(buffer *out, slice string)
{
    buffer text = {0};
    bool valid = json_to_bytes(string, &text) && base64_decode(out, buffer_slice(&text));
    buffer_free(&text);
    return valid;
}

bool job_accept(job *self, slice item, buffer *value)
{
    INVARIANT(self->state == JOB_FREE);
    slice lease = json_member(item, "lease"), json = json_member(item, "value");
    buffer_add(&self->lease, lease);
    buffer_add(value, json);
    json_to_bytes(json_member(item, "group"), &self->group);
    self->renewed_ms = clock_ms();
    self->state = JOB_FINISHED;
    self->verdict = VERDICT_RELEASE;
    bool valid = json_type_of(lease) == JSON_STRING &&
                 json_to_integer(json_member(item, "attempt"), &self->attempt) &&
                 (json.data || add_base64(value, json_member(item, "valueBase64"))) &&
                 (json_to_bytes(json_member(item, "key"), &self->key) ||
                  add_base64(&self->key, json_member(item, "keyBase64")));
    if (!valid)
        job_free(self);
    return valid;
}

static int start_process(job *self, const program *command, slice value)
{
    slice key = buffer_slice(&self->key);
    char **arguments = program_arguments_for(command, key);
    if (!arguments)
        return E2BIG;
    buffer key_variable = {0}, group_variable = {0}, attempt_variable = {0};
    buffer_printf(&key_variable, "ITEM_KEY=%.*s%c", SLICE_ARGS(key), 0);
    buffer_printf(&group_variable, "ITEM_GROUP=%.*s%c", SLICE_ARGS(buffer_slice(&self->group)), 0);
    buffer_printf(&attempt_variable, "ITEM_ATTEMPT=%lld%c", (long long)self->attempt, 0);
    /* Not setenv(), which keeps every value that it has ever been given. */
    int error =
        putenv(key_variable.data) || putenv(group_variable.data) || putenv(attempt_variable.data)
            ? errno
            : child_start(&self->process, command, arguments, value);
    unsetenv("ITEM_KEY");
    unsetenv("ITEM_GROUP");
    unsetenv("ITEM_ATTEMPT");
    buffer_free(&key_variable);
    buffer_free(&group_variable);
    buffer_free(&attempt_variable);
    free(arguments);
    return error;
}

static int give_up(job *self, const char *reason)
{
    job_say(self, reason);
    buffer_add_text(&self->process.error, reason);
    self->verdict = VERDICT_DEAD;
    return 0;
}

int job_start(job *self, const program *command, slice value)
{
    if (memchr(buffer_slice(&self->key).data, '\0', self->key.length))
        return give_up(self, "the key holds a NUL byte, which ITEM_KEY cannot");
    int error = start_process(self, command, value);
    if (error == E2BIG) /* the rest of it was short enough to start `work` */
        return give_up(self, "the key makes the command's arguments too long");
    if (!error) {
        self->state = JOB_RUNNING;
        self->verdict = VERDICT_OPEN;
    }
    return error;
}

void job_say(const job *self, const char *text)
{
    say("%.*s: %s", SLICE_ARGS(slice_head(buffer_slice(&self->key), 300)), text);
}

void job_stop(job *self, job_verdict verdict, const char *reason)
{
    if (self->state != JOB_RUNNING || self->verdict != VERDICT_OPEN || self->process.has_exited)
        return;
    job_say(self, reason);
    self->verdict = verdict;
    child_stop(&self->process);
}

static void note_failure(job *self)
{
    char ending[80], message[120];
    int status = self->process.status;
    if (WIFSIGNALED(status))
        snprintf(ending, sizeof ending, "killed by signal %d (%s)", WTERMSIG(status),
                 strsignal(WTERMSIG(status)));
    else
        snprintf(ending, sizeof ending, "exit status %d", WEXITSTATUS(status));
    snprintf(message, sizeof message, "attempt %lld failed: %s", (long long)self->attempt, ending);
    job_say(self, message);
    if (!slice_trim(buffer_slice(&self->process.error)).length)
        buffer_add_text(&self->process.error, ending);
}

/* A command that shares our standard output dies when the reader leaves. Its item is not to blame.
 */
static job_verdict judge_exit(job *self)
{
    if (!self->process.status)
        return VERDICT_ACK;
    output_check_reader();
    if (output_error() && !self->process.command->captures_output)
        return VERDICT_RELEASE;
    note_failure(self);
    return VERDICT_RETRY;
}

static void note_end(job *self)
{
    self->state = JOB_PRINTING;
    if (self->verdict == VERDICT_OPEN)
        self->verdict = judge_exit(self);
    else if (self->verdict == VERDICT_LOST)
        job_free(self);
}

void job_check(job *self, bool can_wait)
{
    if (self->state == JOB_RUNNING && child_has_ended(&self->process))
        note_end(self);
    if (self->state != JOB_PRINTING)
        return;
    bool is_written = output_has_written(self->process.output_lines.end);
    bool owes_output = self->verdict == VERDICT_ACK && !is_written;
    if (owes_output && can_wait && !output_error())
        return;
    self->state = JOB_FINISHED;
    self->verdict = owes_output ? VERDICT_RELEASE : self->verdict;
}

static bool continues_character(char byte)
{
    return (byte & 0xC0) == 0x80;
}

/* As much of `text` as makes a JSON string within the limit. Returns whether that was all. */
static bool add_string(buffer *out, slice text)
{
    for (size_t length = text.length;;) {
        out->length = 0;
        json_writer *json = json_writer_new(out);
        json_put_string(json, NULL, slice_head(text, length));
        json_writer_free(json);
        if (out->length <= MAX_OUTPUT_BYTES)
            return length == text.length;
        length = (size_t)((double)length * (MAX_OUTPUT_BYTES - 2) / (double)out->length) - 4;
        for (int i = 0; i < 3 && continues_character(text.data[length]); i++)
            length--;
    }
}

static bool add_json(buffer *out, slice text)
{
    return json_value_read(out, text, &(fault){0}) && out->length <= MAX_OUTPUT_BYTES;
}

void job_write_output(const job *self, json_writer *json)
{
    slice output = buffer_slice(&self->process.output);
    bool is_whole = !self->process.output_was_cut;
    buffer value = {0};
    if (!is_whole || !add_json(&value, output))
        is_whole &= add_string(&value, output);
    if (!is_whole && !self->was_reported)
        job_say(self, "the output is over 256 KiB, and only its start is kept");
    json_put_verbatim(json, NULL, buffer_slice(&value));
    buffer_free(&value);
}

/* The server cuts a long error at its end, which is the part that matters. So this leaves room for
 * each byte that is not UTF-8 to become three. */
static slice end_of_error(const job *self)
{
    slice text = slice_trim(buffer_slice(&self->process.error));
    for (int i = 0; i < 3 && text.length && continues_character(*text.data); i++)
        text = (slice){text.data + 1, text.length - 1};
    size_t room = slice_is_utf8(text) ? MAX_ERROR_BYTES : MAX_ERROR_BYTES / 3;
    return text.length > room ? (slice){text.data + text.length - room, room} : text;
}

void job_write_retry(const job *self, json_writer *json)
{
    json_open_array(json, "leases");
    json_put_verbatim(json, NULL, buffer_slice(&self->lease));
    json_close_array(json);
    if (self->verdict == VERDICT_RELEASE)
        json_put_boolean(json, "release", true);
    else
        json_put_string(json, "error", end_of_error(self));
    if (self->verdict == VERDICT_DEAD)
        json_put_boolean(json, "dead", true);
}

void job_free(job *self)
{
    buffer_free(&self->key);
    buffer_free(&self->group);
    buffer_free(&self->lease);
    child_free(&self->process);
    *self = (job){0};
}
