/* Where a request meets the operations in board/. */
#pragma once

#include "base/memory.h"
#include "board/store.h"
#include "http/request.h"

static inline board_ref board_ref_of(const request *req, slice name)
{
    return (board_ref){req->services->gate, req->services->settings, &req->caller, name};
}

static inline request *request_of(const board_ref *board)
{
    return OWNER_OF(board->caller, request, caller);
}
