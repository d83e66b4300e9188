/* What the routes that write to a board have in common. */
#pragma once

#include "board/append.h"
#include "http/request.h"
#include "json/output.h"

/* Fills in the board, who writes, and the guards that the request gives. */
bool append_begin(append_op *, request *, fault *why);

/* Makes the batch in `text` the operation's events. They last as long as the request. */
bool append_read_batch(append_op *, slice text, fault *why);
bool append_check_sizes(const append_op *, fault *why);

/* Charges a member for writing the batch to this many boards. */
bool append_charge(const append_op *, size_t boards, fault *why);

void append_put_result(json_writer *, const append_result *);

/* An on_done that ends the request. */
void append_reply(append_op *, const append_result *, const fault *why);
