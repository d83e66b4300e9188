#include "base/fault.h"

#include <stdarg.h>
#include <stdio.h>

static const struct {
    const char *name;
    int status;
} faults[] = {
    [FAULT_NONE] = {"none", 200},
    [FAULT_INVALID_JSON] = {"invalid_json", 400},
    [FAULT_INVALID_NAME] = {"invalid_name", 400},
    [FAULT_INVALID_CURSOR] = {"invalid_cursor", 400},
    [FAULT_INVALID_ARGUMENT] = {"invalid_argument", 400},
    [FAULT_TOO_DEEP] = {"too_deep", 400},
    [FAULT_UNAUTHORIZED] = {"unauthorized", 401},
    [FAULT_TOKEN_EXPIRED] = {"token_expired", 401},
    [FAULT_FORBIDDEN] = {"forbidden", 403},
    [FAULT_NOT_FOUND] = {"not_found", 404},
    [FAULT_METHOD_NOT_ALLOWED] = {"method_not_allowed", 405},
    [FAULT_SEQ_CONFLICT] = {"seq_conflict", 409},
    [FAULT_TOO_LARGE] = {"too_large", 413},
    [FAULT_IDEMPOTENCY_MISMATCH] = {"idempotency_mismatch", 422},
    [FAULT_DAMAGED_DATA] = {"damaged_data", 500},
    [FAULT_FULL] = {"full", 507},
    [FAULT_UNAVAILABLE] = {"unavailable", 503},
    [FAULT_OUTCOME_UNKNOWN] = {"outcome_unknown", 503},
    [FAULT_OVERLOADED] = {"overloaded", 503},
    [FAULT_EXISTS] = {"exists", 409},
    [FAULT_CLOSED] = {"closed", 409},
    [FAULT_CHANGED] = {"changed", 409},
    [FAULT_GONE] = {"gone", 410},
    [FAULT_UNSUPPORTED_ENCODING] = {"unsupported_encoding", 415},
    [FAULT_NOT_IMPLEMENTED] = {"not_implemented", 501},
    [FAULT_NEWER_DATA] = {"newer_data", 500},
    [FAULT_OUTGROWN] = {"outgrown", 500},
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
    return faults[code].name;
}

int fault_status(fault_code code)
{
    return faults[code].status;
}
