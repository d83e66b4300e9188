/* The limits on any JSON that Tidings takes; app/docs/protocol.md lists them. */
#pragma once

enum {
    MAX_BATCH = 1000,
    MAX_NESTING = 64,
    MAX_NUMBER_LENGTH = 400,
};
