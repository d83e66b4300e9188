#include "report/counters.h"

#include "base/memory.h"

#include <stdatomic.h>
#include <sys/mman.h>

static _Atomic uint64_t own_values[COUNTER_KINDS];
static _Atomic uint64_t *values = own_values;

void *shared_memory(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return memory_checked(memory == MAP_FAILED ? NULL : memory);
}

void counters_share(void)
{
    values = shared_memory(sizeof own_values);
}

void counter_add(counter which, int64_t amount)
{
    atomic_fetch_add_explicit(&values[which], (uint64_t)amount, memory_order_relaxed);
}

uint64_t counter_value(counter which)
{
    return values[which];
}
