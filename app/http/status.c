#include "http/status.h"

const http_status http_statuses[STATUS_KINDS] = {
    {200, "OK"},
    {201, "Created"},
    {204, "No Content"},
    {304, "Not Modified"},
    {400, "Bad Request"},
    {401, "Unauthorized"},
    {403, "Forbidden"},
    {404, "Not Found"},
    {405, "Method Not Allowed"},
    {409, "Conflict"},
    {410, "Gone"},
    {413, "Content Too Large"},
    {415, "Unsupported Media Type"},
    {422, "Unprocessable Content"},
    {424, "Failed Dependency"},
    {429, "Too Many Requests"},
    {STATUS_CLIENT_LEFT, "Client Closed Request"},
    {503, "Service Unavailable"},
    {507, "Insufficient Storage"},
    {500, "Internal Server Error"},
};

size_t status_index(int code)
{
    size_t index = 0;
    while (index < STATUS_KINDS - 1 && http_statuses[index].code != code)
        index++;
    return index;
}

/* There is no default, so that the compiler notices a code that has been left out. */
int fault_status(fault_code code)
{
    switch (code) {
    case FAULT_NONE:
        return 200;
    case FAULT_INVALID_JSON:
    case FAULT_INVALID_NAME:
    case FAULT_INVALID_CURSOR:
    case FAULT_INVALID_ARGUMENT:
    case FAULT_TOO_DEEP:
    case FAULT_NOT_IMPLEMENTED:
        return 400;
    case FAULT_UNAUTHORIZED:
    case FAULT_TOKEN_EXPIRED:
    case FAULT_TOKEN_REVOKED:
        return 401;
    case FAULT_FORBIDDEN:
    case FAULT_STALE_EPOCH:
        return 403;
    case FAULT_NOT_FOUND:
        return 404;
    case FAULT_METHOD_NOT_ALLOWED:
        return 405;
    case FAULT_SEQ_CONFLICT:
    case FAULT_EXISTS:
    case FAULT_CLOSED:
    case FAULT_CHANGED:
    case FAULT_LOST:
    case FAULT_NOT_FINITE:
    case FAULT_WRONG_TYPE:
    case FAULT_PRODUCER_GAP:
        return 409;
    case FAULT_GONE:
        return 410;
    case FAULT_TOO_LARGE:
        return 413;
    case FAULT_UNSUPPORTED_ENCODING:
        return 415;
    case FAULT_IDEMPOTENCY_MISMATCH:
        return 422;
    case FAULT_RATE_LIMITED:
        return 429;
    case FAULT_UNAVAILABLE:
    case FAULT_OUTCOME_UNKNOWN:
    case FAULT_OVERLOADED:
        return 503;
    case FAULT_FULL:
    case FAULT_BOARD_FULL:
        return 507;
    case FAULT_DAMAGED_DATA:
    case FAULT_NEWER_DATA:
    case FAULT_UNSAFE_REDIS:
    case FAULT_OUTGROWN:
    case FAULT_NEEDS_UPKEEP:
    case FAULT_NEEDS_TICKS:
        break;
    }
    return 500;
}

/* Not 403 or 409, which a Durable Streams producer answers by sending its batch again. */
int fault_status_for_retrier(fault_code code)
{
    if (code == FAULT_BOARD_FULL)
        return 413;
    return code == FAULT_DAMAGED_DATA || code == FAULT_NEWER_DATA ? 424 : fault_status(code);
}
