/* Writes a line `NAME PID REQUEST` to the file in TEST_POINTS for each named point that passes. */
#include "base/test_point.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int file = -1;

/* Before the program starts, since a test may leave it no descriptors. */
__attribute__((constructor)) static void open_file(void)
{
    const char *path = getenv("TEST_POINTS");
    if (path)
        file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
}

void test_point(const char *name, const caller *whose)
{
    dprintf(file, "%s %d %" PRIu64 "\n", name, getpid(), whose ? whose->number : 0);
}
