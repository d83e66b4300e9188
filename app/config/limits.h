/* The limits of the protocol; app/docs/protocol.md lists them. */
#pragma once

#include "base/units.h"
#include "json/limits.h"

#define MAX_TTL_MS (INT64_C(3650) * 24 * 60 * 60 * 1000)

enum {
    MAX_NAME_LENGTH = 128,
    MAX_BODY_BYTES = 4 * MIB,
    MAX_VALUE_BYTES = 256 * KIB,
    MAX_KEY_BYTES = 4 * KIB,
    MAX_WAIT_MS = 55000,
    MAX_BOARDS = 64,
    MAX_REPLY_BYTES = MIB,
    MAX_STATE_KEYS = 10000,
    MAX_STATE_BYTES = 4 * MIB,
};
