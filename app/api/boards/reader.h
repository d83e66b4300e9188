/* A request's place on one board or several: what polls and streams have in common. */
#pragma once

#include "board/read.h"
#include "hold/hold.h"
#include "json/output.h"

typedef struct reader reader;

typedef struct {
    read_op read;
    reader *reader;
    slice name;
    cursor at;
    page *page;    /* from the latest read; NULL if that had nothing on this board */
    size_t chosen; /* how many of the page's events are to be delivered */
    size_t taken;  /* how many of those have been */
} followed_board;

struct reader {
    request *request;
    hold *hold; /* NULL until it waits */
    void (*on_read)(reader *);
    int64_t max_events;
    int64_t max_bytes;
    int64_t wait_ms;
    bool several; /* the route is one of those for several boards, so events name theirs */
    size_t outstanding;
    int rounds; /* of reading, towards one answer */
    size_t count;
    followed_board boards[];
};

/* For the board in the path, or those in `boards`. The request owns the memory. */
reader *reader_new(request *, slice from, fault *why);

/* Reads every board or, once there is a hold, those that may have changed; then calls on_read. */
void reader_read(reader *);

/* Lets go of the pages. Call it before the request ends or rests. */
void reader_release(reader *);

bool reader_hold(reader *, const hold_kind *, int64_t wait_ms, fault *why);

/* Rests, and if a read failed, has it tried again shortly. */
void reader_wait(reader *);

/* Ends the request with an error, which may be one of the pages' own. */
void reader_fail(reader *, const fault *why);

const fault *reader_failure(const reader *);
loss reader_loss(const reader *);

/* Moves the boards that lost events to their heads, and writes `reason` and `lost`. */
void reader_report_loss(reader *, json_writer *, bool name_boards);

/* Shares the limits out among the boards, and returns how many events that comes to. */
size_t reader_choose(reader *);

/* Appends the oldest chosen event and moves past it. False when there is none left. */
bool reader_take(reader *, buffer *out);

/* Takes all of a single board's chosen events at once, joined by commas. */
slice reader_take_all(reader *);

bool reader_has_more(const reader *);
void reader_add_cursors(const reader *, buffer *out);

/* How long a reader that does not wait should leave it before it asks again. */
int64_t reader_pause_ms(const reader *);

/* The same for a reader that is sent away, spread widely since all the others are too. */
int64_t reader_comeback_ms(const reader *);
