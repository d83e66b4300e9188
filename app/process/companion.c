#include "process/companion.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_NOT_FOUND = 127 };

int companion_run(const char *name, char **arguments)
{
    char own[PATH_MAX] = "", path[PATH_MAX + NAME_MAX] = "/proc/self/exe";
    if (readlink(path, own, sizeof own - 1) > 0) {
        snprintf(path, sizeof path, "%s/%s", dirname(own), name);
        arguments[0] = path;
        execv(path, arguments);
    }
    fprintf(stderr, "tidings: %s needs %s: %s\n", arguments[1], path, strerror(errno));
    return EXIT_NOT_FOUND;
}
