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
    {STATUS_CLIENT_LEFT, "Client Closed Request"},
    {501, "Not Implemented"},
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
