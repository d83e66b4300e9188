#include "base/fault.h"

#include <stdarg.h>
#include <stdio.h>

static const char *const names[] = {
    [FAULT_NONE] = "none",
    [FAULT_INVALID_JSON] = "invalid_json",
    [FAULT_INVALID_NAME] = "invalid_name",
    [FAULT_INVALID_CURSOR] = "invalid_cursor",
    [FAULT_INVALID_ARGUMENT] = "invalid_argument",
    [FAULT_TOO_DEEP] = "too_deep",
    [FAULT_UNAUTHORIZED] = "unauthorized",
    [FAULT_TOKEN_EXPIRED] = "token_expired",
    [FAULT_TOKEN_REVOKED] = "token_revoked",
    [FAULT_FORBIDDEN] = "forbidden",
    [FAULT_NOT_FOUND] = "not_found",
    [FAULT_METHOD_NOT_ALLOWED] = "method_not_allowed",
    [FAULT_SEQ_CONFLICT] = "seq_conflict",
    [FAULT_TOO_LARGE] = "too_large",
    [FAULT_IDEMPOTENCY_MISMATCH] = "idempotency_mismatch",
    [FAULT_DAMAGED_DATA] = "damaged_data",
    [FAULT_FULL] = "full",
    [FAULT_BOARD_FULL] = "full",
    [FAULT_UNAVAILABLE] = "unavailable",
    [FAULT_OUTCOME_UNKNOWN] = "outcome_unknown",
    [FAULT_OVERLOADED] = "overloaded",
    [FAULT_EXISTS] = "exists",
    [FAULT_CLOSED] = "closed",
    [FAULT_CHANGED] = "changed",
    [FAULT_LOST] = "lost",
    [FAULT_NOT_FINITE] = "not_finite",
    [FAULT_WRONG_TYPE] = "wrong_type",
    [FAULT_PRODUCER_GAP] = "producer_gap",
    [FAULT_STALE_EPOCH] = "stale_epoch",
    [FAULT_GONE] = "gone",
    [FAULT_UNSUPPORTED_ENCODING] = "unsupported_encoding",
    [FAULT_NOT_IMPLEMENTED] = "not_implemented",
    [FAULT_NEWER_DATA] = "newer_data",
    [FAULT_UNSAFE_REDIS] = "unsafe_redis",
    [FAULT_RATE_LIMITED] = "rate_limited",
    [FAULT_OUTGROWN] = "outgrown",
    [FAULT_NEEDS_UPKEEP] = "needs_upkeep",
    [FAULT_NEEDS_TICKS] = "needs_ticks",
};

void fault_set(fault *why, fault_code code, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    why->code = code;
    vsnprintf(why->detail, sizeof why->detail, format, values);
    va_end(values);
}

const char *fault_name(fault_code code)
{
    return names[code];
}
