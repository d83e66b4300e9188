#include "http/backlog.h"

#include "base/invariant.h"
#include "base/memory.h"

#include <event2/buffer.h>
#include <stdlib.h>

/* Several crowds may be answered in turn. */
enum { PIECES_COMPARED = 8 };

typedef struct backlog_piece {
    LIST_ENTRY(backlog_piece) link;
    backlog_store *store;
    size_t users;
    size_t length;
    char bytes[];
} piece;

static size_t lesser(size_t a, size_t b)
{
    return a < b ? a : b;
}

static void release(const void *bytes, size_t length, void *context)
{
    piece *self = context;
    (void)bytes, (void)length;
    if (--self->users)
        return;
    if (self->length > SMALL_BACKLOG_BYTES)
        LIST_REMOVE(self, link);
    self->store->bytes -= self->length;
    free(self);
}

static void add_end_of(piece *self, size_t length, struct evbuffer *backlog)
{
    self->users++;
    int failed =
        evbuffer_add_reference(backlog, self->bytes + self->length - length, length, release, self);
    INVARIANT(!failed);
}

static piece *keep(backlog_store *store, slice bytes)
{
    piece *self = memory_resize(NULL, sizeof *self + bytes.length);
    *self = (piece){.store = store, .length = bytes.length};
    memcpy(self->bytes, bytes.data, bytes.length);
    store->bytes += bytes.length;
    if (bytes.length > SMALL_BACKLOG_BYTES)
        LIST_INSERT_HEAD(&store->large_pieces, self, link);
    return self;
}

/* A piece that is the end of `bytes`, or that ends in them, and is at least half as long. */
static piece *find_same_ending(const backlog_store *store, slice bytes)
{
    piece *each = LIST_FIRST(&store->large_pieces);
    for (int i = 0; each && i < PIECES_COMPARED; i++, each = LIST_NEXT(each, link)) {
        size_t common = lesser(each->length, bytes.length);
        if (common >= bytes.length / 2 && !memcmp(each->bytes + each->length - common,
                                                  bytes.data + bytes.length - common, common))
            return each;
    }
    return NULL;
}

void backlog_add(backlog_store *store, struct evbuffer *backlog, slice bytes)
{
    piece *shared = bytes.length > SMALL_BACKLOG_BYTES ? find_same_ending(store, bytes) : NULL;
    size_t common = shared ? lesser(shared->length, bytes.length) : 0;
    slice own = slice_head(bytes, bytes.length - common);
    if (own.length)
        add_end_of(keep(store, own), own.length, backlog);
    if (shared)
        add_end_of(shared, common, backlog);
}
