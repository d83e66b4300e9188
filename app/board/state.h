/* A board's state: the latest value of each key. */
#pragma once

#include "board/append.h"

/* Makes an append set the state too. Each event has passed change_read. */
extern const append_extension state_write;
