/* Appends that are checked against what their writers sent before, in the same step: a producer's
 * batches are stored once and in order, and a tag keeps several writers in order. */
#pragma once

#include "board/append.h"

enum { LONGEST_WRITER_TEXT = 255 };

typedef struct {
    slice id;      /* empty if there is no producer */
    int64_t epoch; /* a higher one starts again at 0, and shuts out the lower ones */
    int64_t seq;   /* of the batch */
} producer;

/* The result's `seq` is the producer's last accepted number after a replay, the expected one with
 * FAULT_PRODUCER_GAP, and the current epoch with FAULT_STALE_EPOCH. */
typedef struct {
    append_op append;
    producer producer;
    slice tag; /* must sort after the board's last one, byte by byte; or empty */
} ordered_append_op;

void board_write_in_order(ordered_append_op *);
