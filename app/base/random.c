#include "base/random.h"

#include "base/invariant.h"
#include "base/memory.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/random.h>

/* One system call serves many requests. */
static uint64_t pool[128];
static size_t unused;

static void forget_pool(void)
{
    unused = 0;
}

/* A signal can cut the call short. */
static void fill_pool(void)
{
    for (ssize_t count; (count = getrandom(pool, sizeof pool, 0)) != sizeof pool;)
        INVARIANT(count >= 0 || errno == EINTR);
    unused = COUNT_OF(pool);
}

uint64_t random_bits(void)
{
    static bool fork_safe;
    if (!fork_safe)
        fork_safe = pthread_atfork(NULL, NULL, forget_pool) == 0;
    if (!unused)
        fill_pool();
    return pool[--unused];
}

int64_t random_between(int64_t low, int64_t high)
{
    return low + (int64_t)(random_bits() % (uint64_t)(high - low + 1));
}

slice random_mark(char space[MARK_LENGTH])
{
    uint64_t bits = random_bits();
    for (size_t i = MARK_LENGTH; i-- > 0; bits /= 36)
        space[i] = BASE_36[bits % 36];
    return (slice){space, MARK_LENGTH};
}
