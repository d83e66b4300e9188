#include "queue/new_keys.h"

#include "base/clock.h"
#include "base/invariant.h"
#include "base/random.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>

enum { INDEX_BITS = 10 };

/* As RFC 9562 lays them out: 48 bits of milliseconds, the version, and 12 bits for a part of the
 * millisecond; then the variant, and 62 bits. Here those are random, and end with the index. */
typedef struct {
    uint64_t high, low;
} uuid;

_Static_assert(sizeof(uuid) == KEY_SEED_BYTES, "a seed is a UUID");

void new_key_seed(char seed[KEY_SEED_BYTES])
{
    static int64_t last_us;
    int64_t now_us = clock_wall_us();
    last_us = now_us > last_us ? now_us : last_us + 1;
    uint64_t ms = (uint64_t)last_us / 1000, part = (uint64_t)last_us % 1000 * 4096 / 1000;
    uint64_t random = random_bits() >> (2 + INDEX_BITS) << INDEX_BITS;
    uuid made = {htobe64(ms << 16 | 0x7000 | part), htobe64(UINT64_C(1) << 63 | random)};
    memcpy(seed, &made, sizeof made);
}

slice new_key(char space[NEW_KEY_SPACE], const char seed[KEY_SEED_BYTES], size_t index)
{
    INVARIANT(index >> INDEX_BITS == 0);
    uuid stored;
    memcpy(&stored, seed, sizeof stored);
    uint64_t high = be64toh(stored.high), low = be64toh(stored.low) | index;
    snprintf(space, NEW_KEY_SPACE,
             "%08" PRIx64 "-%04" PRIx64 "-%04" PRIx64 "-%04" PRIx64 "-%012" PRIx64, high >> 32,
             high >> 16 & 0xffff, high & 0xffff, low >> 48, low & 0xffffffffffff);
    return (slice){space, NEW_KEY_SPACE - 1};
}
