#include "api/boards/reader.h"

#include "api/board_ref.h"
#include "base/memory.h"
#include "base/random.h"
#include "config/limits.h"
#include "config/name.h"
#include "http/problem.h"
#include "http/query.h"
#include "report/counters.h"

enum {
    MOST_ROUNDS = 3,
    RETRY_MS = 500,
    LONGEST_RECHECK_MS = 15000,
    SHORTEST_PAUSE_MS = 250,
    LONGEST_PAUSE_MS = 5000,
    LONGEST_COMEBACK_MS = 2000,
};

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static size_t count_parts(slice list)
{
    size_t count = 0;
    for (; list.data; count++)
        slice_split(&list, ',');
    return count;
}

static bool read_names(reader *self, slice names, fault *why)
{
    for (size_t i = 0; i < self->count; i++) {
        slice name = self->boards[i].name = slice_trim(slice_split(&names, ','));
        if (!name_check(name, why))
            return false;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (slice_equal(self->boards[earlier].name, name))
                return FAIL(why, FAULT_INVALID_ARGUMENT, "boards has \"%.*s\" twice",
                            SLICE_ARGS(name));
    }
    return true;
}

static bool read_places(reader *self, slice from, fault *why)
{
    bool one_for_all = !self->several || !from.data || slice_is(from, "now");
    if (!one_for_all && count_parts(from) != self->count)
        return FAIL(why, FAULT_INVALID_CURSOR,
                    "from has %zu cursors for %zu boards; give one for each, or one now for all",
                    count_parts(from), self->count);
    for (size_t i = 0; i < self->count; i++)
        if (!cursor_parse(&self->boards[i].at, one_for_all ? from : slice_split(&from, ','), why))
            return false;
    return true;
}

reader *reader_new(request *req, slice from, fault *why)
{
    slice names = req->name.data ? req->name : query_text(req, "boards");
    size_t count = count_parts(names);
    if (!names.length || count > MAX_BOARDS) {
        fault_set(why, FAULT_INVALID_ARGUMENT,
                  "boards must list 1 to %d names, with commas between", MAX_BOARDS);
        return NULL;
    }
    reader *self = request_allocate(req, sizeof *self + count * sizeof(followed_board));
    self->request = req;
    self->several = !req->name.data;
    self->count = count;
    return read_names(self, names, why) && read_places(self, from, why) ? self : NULL;
}

static void on_page(read_op *, page *);

static void read_board(followed_board *board, int64_t max_events, int64_t max_bytes)
{
    reader *self = board->reader;
    bool is_routine = self->hold && !board->page && hold_is_routine(self->hold);
    board->read = (read_op){.board = board_ref_of(self->request, board->name),
                            .from = &board->at,
                            .max_events = max_events,
                            .max_bytes = max_bytes,
                            .is_routine = is_routine,
                            .deliver = on_page};
    self->outstanding++;
    board_read(&board->read);
}

static int64_t share_of(int64_t whole, int64_t sharers)
{
    return (whole + sharers - 1) / sharers;
}

/* Reading every board to the full limit would cost up to 64 times what a reply can carry. So each
 * gets an equal share, and those that have more are read again for what the others left. */
static bool read_again(reader *self)
{
    int64_t events = self->max_events, bytes = self->max_bytes, eager = 0;
    for (const followed_board *board = self->boards; board < self->boards + self->count; board++) {
        if (!board->page)
            continue;
        events -= (int64_t)board->page->count;
        bytes -= (int64_t)board->page->bytes;
        eager += board->page->more;
    }
    if (!eager || events <= 0 || bytes < self->max_bytes / 4 || ++self->rounds == MOST_ROUNDS ||
        reader_failure(self) || reader_loss(self))
        return false;
    for (followed_board *board = self->boards; board < self->boards + self->count; board++)
        if (board->page && board->page->more)
            read_board(board, (int64_t)board->page->count + share_of(events, eager),
                       (int64_t)board->page->bytes + bytes / eager);
    return true;
}

static void on_page(read_op *read, page *found)
{
    followed_board *board = OWNER_OF(read, followed_board, read);
    reader *self = board->reader;
    page_release(board->page);
    board->page = found;
    if (found && !found->failure && !found->lost)
        board->at = found->start;
    if (!--self->outstanding && (self->count == 1 || !read_again(self)))
        self->on_read(self);
}

void reader_read(reader *self)
{
    uint64_t wanted = UINT64_MAX >> (MAX_BOARDS - self->count);
    wanted &= self->hold ? hold_changes(self->hold) : wanted;
    int64_t sharers = __builtin_popcountll(wanted);
    self->rounds = 0;
    for (size_t i = 0; i < self->count; i++) {
        self->boards[i].reader = self;
        if (wanted >> i & 1)
            read_board(&self->boards[i], share_of(self->max_events, sharers),
                       self->max_bytes / sharers);
    }
}

void reader_release(reader *self)
{
    for (followed_board *board = self->boards; board < self->boards + self->count; board++) {
        counter_add(COUNT_EVENTS_DELIVERED, (int64_t)board->taken);
        page_release(board->page);
        board->page = NULL;
        board->chosen = board->taken = 0;
    }
}

/* A reader that asks this often sees every event before it expires. */
static int64_t quarter_ttl_ms(const reader *self, const followed_board *board)
{
    return settings_retention(self->request->services->settings, board->name).ttl_ms / 4;
}

bool reader_hold(reader *self, const hold_kind *kind, int64_t wait_ms, fault *why)
{
    self->hold = hold_start(self->request, kind, self, wait_ms, why);
    for (size_t i = 0; self->hold && i < self->count; i++)
        hold_watch(self->hold, board_subject(self->boards[i].name),
                   least(quarter_ttl_ms(self, &self->boards[i]), LONGEST_RECHECK_MS));
    return self->hold != NULL;
}

void reader_wait(reader *self)
{
    if (reader_failure(self))
        hold_wake_in(self->hold, RETRY_MS);
    reader_release(self);
    hold_wait(self->hold);
}

void reader_fail(reader *self, const fault *why)
{
    fault kept = *why;
    reader_release(self);
    hold_end(self->hold);
    reply_fault(self->request, &kept);
}

const fault *reader_failure(const reader *self)
{
    for (size_t i = 0; i < self->count; i++)
        if (self->boards[i].page && self->boards[i].page->failure)
            return self->boards[i].page->failure;
    return NULL;
}

static loss loss_of(const followed_board *board)
{
    return board->page ? board->page->lost : LOSS_NONE;
}

loss reader_loss(const reader *self)
{
    for (size_t i = 0; i < self->count; i++)
        if (loss_of(&self->boards[i]))
            return loss_of(&self->boards[i]);
    return LOSS_NONE;
}

void reader_report_loss(reader *self, json_writer *json, bool name_boards)
{
    if (name_boards)
        json_open_array(json, "lost");
    for (followed_board *board = self->boards; board < self->boards + self->count; board++) {
        if (!loss_of(board))
            continue;
        board->at = board->page->head;
        counter_add(COUNT_RELOADS_EXPIRED + (loss_of(board) - LOSS_EXPIRED), 1);
        if (name_boards)
            json_put_string(json, NULL, board->name);
    }
    if (name_boards)
        json_close_array(json);
    json_put_string(json, "reason", slice_of(loss_name(reader_loss(self))));
}

/* The boards give one event each in turn. Whose turn comes first moves on by one with every event
 * delivered, so that no board is starved even when a reply has room for only a few. */
static size_t first_turn(const reader *self)
{
    uint64_t delivered = 0;
    for (size_t i = 0; i < self->count; i++)
        delivered += self->boards[i].page ? (uint64_t)self->boards[i].page->start_seq : 0;
    return delivered % self->count;
}

size_t reader_choose(reader *self)
{
    if (self->count < 2)
        return self->boards[0].chosen = self->boards[0].page ? self->boards[0].page->count : 0;

    int64_t events = 0, bytes = 0;
    size_t passes = 0;
    for (size_t turn = first_turn(self); passes < self->count && events < self->max_events;
         turn++) {
        followed_board *board = &self->boards[turn % self->count];
        passes++;
        if (!board->page || board->chosen == board->page->count)
            continue;
        bytes += (int64_t)(board->page->events[board->chosen].json.length + board->name.length);
        if (events && bytes > self->max_bytes)
            break;
        board->chosen++;
        events++;
        passes = 0;
    }
    return (size_t)events;
}

static const board_event *next_event(const followed_board *board)
{
    return &board->page->events[board->taken];
}

bool reader_take(reader *self, buffer *out)
{
    followed_board *oldest = NULL;
    for (followed_board *board = self->boards; board < self->boards + self->count; board++)
        if (board->taken < board->chosen &&
            (!oldest || next_event(board)->time_ms < next_event(oldest)->time_ms))
            oldest = board;
    if (!oldest)
        return false;

    slice json = next_event(oldest)->json;
    if (self->several && slice_eat(&json, SLICE("{"))) {
        buffer_add(out, SLICE("{\"board\":\""));
        buffer_add(out, oldest->name);
        buffer_add(out, SLICE("\","));
    }
    buffer_add(out, json);
    cursor_set(&oldest->at, next_event(oldest)->cursor);
    oldest->taken++;
    return true;
}

slice reader_take_all(reader *self)
{
    followed_board *board = &self->boards[0];
    if (!board->chosen)
        return NO_SLICE;
    const board_event *first = board->page->events, *last = first + board->chosen - 1;
    cursor_set(&board->at, last->cursor);
    board->taken = board->chosen;
    return (slice){first->json.data,
                   (size_t)(last->json.data - first->json.data) + last->json.length};
}

bool reader_has_more(const reader *self)
{
    for (const followed_board *board = self->boards; board < self->boards + self->count; board++)
        if (board->page && (board->page->more || board->taken < board->page->count))
            return true;
    return false;
}

void reader_add_cursors(const reader *self, buffer *out)
{
    for (size_t i = 0; i < self->count; i++) {
        if (i)
            buffer_add_char(out, ',');
        buffer_add(out, cursor_text(&self->boards[i].at));
    }
}

int64_t reader_pause_ms(const reader *self)
{
    int64_t ceiling = LONGEST_PAUSE_MS, pause = LONGEST_PAUSE_MS;
    for (const followed_board *board = self->boards; board < self->boards + self->count; board++) {
        ceiling = least(ceiling, quarter_ttl_ms(self, board));
        if (board->page && board->page->idle_ms >= 0)
            pause = least(pause, SHORTEST_PAUSE_MS + board->page->idle_ms / 4);
    }
    pause = least(pause, ceiling);
    pause = random_between(pause - pause / 5, least(pause + pause / 5, ceiling));
    return pause > 0 ? pause : 1;
}

int64_t reader_comeback_ms(const reader *self)
{
    int64_t longest = LONGEST_COMEBACK_MS;
    for (size_t i = 0; i < self->count; i++)
        longest = least(longest, quarter_ttl_ms(self, &self->boards[i]));
    return random_between(longest / 10 + 1, longest > 0 ? longest : 1);
}
