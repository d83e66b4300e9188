/* A clock that a test moves: the file in TEST_CLOCK, which tests/harness/clock.py writes. */
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    _Atomic int64_t now_us; /* since 1970 */
} test_clock;

/* The file that an environment variable names, as shared memory; NULL without the variable. */
static inline void *map_file(const char *variable, size_t size)
{
    const char *path = getenv(variable);
    if (!path)
        return NULL;
    int file = open(path, O_RDWR);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED)
        abort();
    close(file);
    return memory;
}
