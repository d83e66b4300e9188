#include "cli/terminal.h"

#include "base/write.h"
#include "cli/output.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static bool shows_progress;

void say(const char *format, ...)
{
    char text[1000], line[sizeof text + sizeof "tidings: \n"];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    for (char *at = text; *at; at++)
        if (iscntrl((unsigned char)*at))
            *at = isspace((unsigned char)*at) ? ' ' : '?';
    end_progress();
    snprintf(line, sizeof line, "tidings: %s\n", text);
    output_say(slice_of(line));
}

void show_progress(const char *format, ...)
{
    if (!isatty(STDERR_FILENO))
        return;
    va_list values;
    va_start(values, format);
    fputc('\r', stderr);
    vfprintf(stderr, format, values);
    va_end(values);
    shows_progress = true;
}

void end_progress(void)
{
    if (shows_progress)
        fputc('\n', stderr);
    shows_progress = false;
}

bool print(slice bytes)
{
    if (write_all(STDOUT_FILENO, bytes))
        return true;
    if (errno != EPIPE) /* a reader such as `head` has had enough */
        say("cannot write to standard output: %s", strerror(errno));
    return false;
}
