#include "base/holder.h"

#include "base/encoding.h"
#include "base/invariant.h"

holder holder_named(slice sub, int64_t issued_ms)
{
    holder self = {.issued_ms = issued_ms};
    buffer digest = {0};
    digest_encode(&digest, sub);
    INVARIANT(digest.length == sizeof self.id);
    memcpy(self.id, digest.data, sizeof self.id);
    buffer_free(&digest);
    return self;
}
