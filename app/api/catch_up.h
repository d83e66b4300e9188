/* There is no janitor, so whoever reads a queue's board first has the queue catch up. A reader thus
 * learns that a job has died even if no worker is left. */
#pragma once

#include "board/manage.h"
#include "http/request.h"

typedef struct catch_up catch_up;

/* Calls `then` when that is done or has failed, and at once for a board that is no queue's. It
 * keeps what it needs in `*kept`, which starts as NULL and stays so for such a board. */
void catch_up_then(catch_up **kept, request *, slice board, void (*then)(void *), void *context);

/* When a reader that waits should do it again; INT64_MAX if only news can bring a change. */
int64_t catch_up_due_in_ms(const catch_up *);

/* For the board in the request's path. */
void catch_up_and_describe(request *,
                           void (*on_done)(describe_op *, const board_facts *, const fault *why));
