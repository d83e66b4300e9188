/* Appends events to a board. Appends without `if_seq` that wait at the gate together go as one
 * batch, in their order, since most of a script's cost is the same for any number of events. */
#pragma once

#include "board/append_op.h"

/* Calls on_done exactly once, and not before this returns. Nothing is copied. */
void board_write(append_op *);
