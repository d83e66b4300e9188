/* The routes of boards; app/docs/protocol.md describes them. */
#pragma once

#include "http/request.h"

void board_append(request *);
void board_write_state(request *);

/* These two also serve the routes for several boards. */
void board_poll(request *);
void board_stream(request *);

void board_poll_url(request *);
void board_read_state(request *);
void board_info(request *);
void board_delete(request *);
