#include "hold/hold.h"

#include "base/clock.h"
#include "base/memory.h"
#include "hold/topic.h"
#include "http/problem.h"
#include "http/server.h"
#include "report/gauges.h"

#include <event2/event.h>
#include <stdlib.h>

enum { BEAT_MS = 15000, BEAT_GRAIN_MS = 250 };

struct holds {
    struct event_base *events;
    topics *topics;
    server *server;
    LIST_HEAD(, hold) members;
    size_t count;
    size_t cap;
    int64_t closing_ms; /* no hold lasts past this */
};

typedef struct hold_watch {
    watcher watcher;
    hold *hold;
    uint64_t bit;
    struct hold_watch *next;
} watch;

struct hold {
    LIST_ENTRY(hold) link;
    holds *all;
    request *request;
    const hold_kind *kind;
    void *owner;
    watch *watches;
    struct event *timer;
    int64_t deadline_ms;
    hold_ending at_deadline;
    int64_t beat_ms;
    bool looking;
    uint64_t stale; /* a bit for each subject that awaits a look */
    uint64_t looking_at;
    bool expects_news;
    bool is_routine;
};

holds *holds_new(struct event_base *events, redis *store, server *front, size_t cap)
{
    holds *self = memory_zeroed(sizeof *self);
    *self = (holds){.events = events, .topics = topics_new(events, store), .server = front};
    self->cap = cap;
    self->closing_ms = INT64_MAX;
    return self;
}

void holds_free(holds *self)
{
    topics_free(self->topics);
    free(self);
}

void hold_end(hold *self)
{
    if (!self || !self->timer)
        return;
    for (watch *each = self->watches, *next; each; each = next) {
        next = each->next;
        topic_leave(&each->watcher);
        free(each);
    }
    self->request->on_leave = self->request->on_drained = NULL;
    LIST_REMOVE(self, link);
    gauge_set(GAUGE_HELD, (int64_t)--self->all->count);
    event_free(self->timer);
    self->timer = NULL;
}

static void on_request_end(void *self)
{
    hold_end(self);
}

static void end_with(hold *self, hold_ending ending)
{
    const hold_kind *kind = self->kind;
    void *owner = self->owner;
    hold_end(self);
    kind->end(owner, ending);
}

static void look(hold *self)
{
    self->looking_at = self->stale;
    self->is_routine = !self->expects_news;
    self->stale = 0;
    self->expects_news = false;
    self->looking = true;
    self->kind->look(self->owner);
}

static bool is_over(const hold *self, hold_ending *ending)
{
    if (request_client_left(self->request))
        *ending = HOLD_CLIENT_LEFT;
    else if (clock_ms() >= self->deadline_ms)
        *ending = self->at_deadline;
    else
        return false;
    return true;
}

/* Beats fall on a coarse grid, so that many idle streams wake the worker only a few times. */
static int64_t next_beat_ms(void)
{
    return (clock_ms() + BEAT_MS) / BEAT_GRAIN_MS * BEAT_GRAIN_MS;
}

static void set_timer(hold *self)
{
    int64_t due_ms = self->deadline_ms < self->beat_ms ? self->deadline_ms : self->beat_ms;
    timer_start(self->timer, due_ms - clock_ms());
}

/* Does whatever is due. While a look is under way that waits for hold_rest. */
static void attend(int socket, short what, void *context)
{
    hold *self = context;
    hold_ending ending;
    (void)socket, (void)what;
    if (!self->looking && is_over(self, &ending)) {
        end_with(self, ending);
        return;
    }
    if (clock_ms() >= self->beat_ms) {
        self->beat_ms = next_beat_ms();
        if (self->kind->beat)
            self->kind->beat(self->owner);
    }
    /* The deadline may have passed since it was checked; a resting hold always needs its timer. */
    if (!self->looking || clock_ms() < self->deadline_ms)
        set_timer(self);
    if (!self->looking && self->stale)
        look(self);
}

static void attend_soon(void *context)
{
    hold *self = context;
    event_active(self->timer, EV_TIMEOUT, 0);
}

void hold_rest(hold *self)
{
    hold_ending ending;
    self->looking = false;
    if (self->stale || is_over(self, &ending))
        attend_soon(self);
    else if (!evtimer_pending(self->timer, NULL))
        set_timer(self);
}

void hold_wake(hold *self)
{
    self->stale = UINT64_MAX;
    self->expects_news = true;
    if (!self->looking)
        attend_soon(self);
}

uint64_t hold_changes(const hold *self)
{
    return self->looking_at;
}

bool hold_is_routine(const hold *self)
{
    return self->is_routine;
}

static void on_wake(watcher *woken, bool is_routine)
{
    watch *subject = OWNER_OF(woken, watch, watcher);
    hold *self = subject->hold;
    hold_ending ending;
    self->stale |= subject->bit;
    self->expects_news |= !is_routine;
    if (!self->looking && !is_over(self, &ending))
        look(self);
}

static void on_drained(void *context)
{
    hold *self = context;
    if (self->kind->drained)
        self->kind->drained(self->owner);
}

static void end_by(hold *self, int64_t deadline_ms, hold_ending ending)
{
    if (deadline_ms < self->deadline_ms) {
        self->deadline_ms = deadline_ms;
        self->at_deadline = ending;
    }
}

/* Rounded up, so that a wait is never shorter than was asked. */
static void set_deadline(hold *self, int64_t wait_ms)
{
    const request *req = self->request;
    self->deadline_ms = wait_ms == HOLD_FOREVER ? INT64_MAX : req->started_us / 1000 + 1 + wait_ms;
    if (req->token_expires_ms)
        end_by(self, req->token_expires_ms - clock_wall_ms() + clock_ms() + 1, HOLD_TOKEN_EXPIRED);
    end_by(self, self->all->closing_ms, HOLD_DRAINING);
}

static bool check_room(const holds *all, fault *why)
{
    if (all->count >= all->cap)
        return FAIL(why, FAULT_OVERLOADED, "this worker already holds %zu requests (--max-held)",
                    all->count);
    return !server_is_short_of_descriptors(all->server) ||
           FAIL(why, FAULT_OVERLOADED, "this worker is too short of descriptors to hold a request");
}

hold *hold_start(request *req, const hold_kind *kind, void *owner, int64_t wait_ms, fault *why)
{
    holds *all = req->services->holds;
    if (!check_room(all, why))
        return NULL;
    hold *self = request_allocate(req, sizeof *self);
    request_on_end(req, on_request_end, self);
    *self = (hold){.all = all, .request = req, .kind = kind, .owner = owner};
    self->timer = memory_checked(evtimer_new(all->events, attend, self));
    self->beat_ms = kind->beat ? next_beat_ms() : INT64_MAX;
    set_deadline(self, wait_ms);
    req->listener = self;
    req->on_leave = attend_soon;
    req->on_drained = on_drained;
    LIST_INSERT_HEAD(&all->members, self, link);
    gauge_set(GAUGE_HELD, (int64_t)++all->count);
    hold_rest(self);
    return self;
}

void hold_watch(hold *self, redis_subject subject, int64_t recheck_ms)
{
    watch *added = memory_zeroed(sizeof *added);
    *added = (watch){.watcher.wake = on_wake, .hold = self, .next = self->watches};
    added->bit = self->watches ? self->watches->bit << 1 : 1;
    self->watches = added;
    bool one_at_a_time = self->kind->mode == HOLD_WAKE_ONE;
    /* If the subscription is in force already, a message may have come since the owner looked. */
    if (topic_join(self->all->topics, &added->watcher, subject, one_at_a_time, recheck_ms)) {
        self->stale |= added->bit;
        attend_soon(self);
    }
}

void hold_wake_in(hold *self, int64_t delay_ms)
{
    for (watch *each = self->watches; each; each = each->next)
        topic_wake_in(&each->watcher, delay_ms);
}

bool hold_answer_ending(request *req, hold_ending ending)
{
    if (ending == HOLD_TOKEN_EXPIRED)
        reply_problem(req, FAULT_TOKEN_EXPIRED, "the token expired while the request waited");
    else if (ending == HOLD_CLIENT_LEFT)
        reply_empty(req, 204);
    return ending == HOLD_TOKEN_EXPIRED || ending == HOLD_CLIENT_LEFT;
}

void holds_drain(holds *self, int64_t grace_ms)
{
    if (clock_ms() + grace_ms < self->closing_ms)
        self->closing_ms = clock_ms() + grace_ms;
    for (hold *each = LIST_FIRST(&self->members); each; each = LIST_NEXT(each, link)) {
        end_by(each, clock_ms(), HOLD_DRAINING);
        attend_soon(each);
    }
}
