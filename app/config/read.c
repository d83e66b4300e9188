#include "config/read.h"

#include "base/invariant.h"

#include <ctype.h>
#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_FLAGS = 48, VARIABLE_SIZE = 40 };

typedef struct {
    settings *result;
    command command;
    settings_complaint *complain;
    void *context;
    size_t times_given[MOST_FLAGS];
    bool valid;
} reading;

__attribute__((format(printf, 2, 3))) static void refuse(reading *self, const char *format, ...)
{
    char problem[400];
    va_list values;
    va_start(values, format);
    vsnprintf(problem, sizeof problem, format, values);
    va_end(values);
    self->complain(self->context, problem);
    self->valid = false;
}

static const char *variable_of(const flag *row, char name[VARIABLE_SIZE])
{
    snprintf(name, VARIABLE_SIZE, "TIDINGS_%s", row->name);
    for (char *letter = name; *letter; letter++)
        *letter = (char)(*letter == '-' ? '_' : toupper(*letter));
    return name;
}

static void *field_of(settings *all, const flag *row)
{
    return (char *)all + row->offset;
}

/* `source` is the flag or the variable, as the user wrote it. */
static void set_value(reading *self, const flag *row, slice source, slice text)
{
    settings changed = *self->result;
    if (++self->times_given[row - flags] > MAX_REPEATS)
        refuse(self, "%.*s has more than %d values", SLICE_ARGS(source), MAX_REPEATS);
    else if (row->type->read(row, slice_trim(text), field_of(&changed, row)))
        *self->result = changed;
    else
        refuse(self, "%.*s must be %s%s%s, not \"%.*s\"", SLICE_ARGS(source), row->type->expected,
               row->range ? " from " : "", row->range ? row->range : "", SLICE_BRIEF(text));
}

static const flag *find_flag(slice word, command wanted)
{
    const flag *row = flags;
    if (!slice_eat(&word, SLICE("--")))
        return NULL;
    while (row->name && !(slice_is(word, row->name) && row->commands & wanted))
        row++;
    return row->name ? row : NULL;
}

static bool is_value(const char *argument)
{
    return argument && strncmp(argument, "--", 2) != 0;
}

/* A stray URL may hold a password, so only its scheme is quoted. */
static void refuse_unknown(reading *self, slice word)
{
    const char *kind = word.length && *word.data == '-' ? "flag" : "argument";
    slice shown = slice_split(&word, ':');
    refuse(self, "unknown %s \"%.*s\"; --help lists the flags", kind, SLICE_BRIEF(shown));
}

/* Returns the arguments that are left. What follows an unknown flag is taken for its value. */
static char **read_flag(reading *self, char **arguments)
{
    slice value = slice_of(*arguments++), word = slice_split(&value, '=');
    const flag *row = find_flag(word, self->command);
    if (!value.data && (!row || row->type->placeholder) && is_value(*arguments))
        value = slice_of(*arguments++);

    if (!row)
        refuse_unknown(self, word);
    else if (flag_is_secret(row))
        refuse(self, "%.*s would show in ps; set the variable %s instead", SLICE_ARGS(word),
               variable_of(row, (char[VARIABLE_SIZE]){0}));
    else if (!value.data && row->type->placeholder)
        refuse(self, "%.*s needs a value: %s", SLICE_ARGS(word), row->type->expected);
    else
        set_value(self, row, word, value.data ? value : SLICE("true"));
    return arguments;
}

static void read_variable(reading *self, const flag *row)
{
    char name[VARIABLE_SIZE];
    slice rest = slice_trim(slice_of(getenv(variable_of(row, name))));
    while (rest.length) {
        slice value = row->type->repeats ? slice_split(&rest, ' ') : slice_split(&rest, '\0');
        if (value.length)
            set_value(self, row, slice_of(name), value);
    }
}

static int64_t count_cores(void)
{
    cpu_set_t usable;
    int cores = sched_getaffinity(0, sizeof usable, &usable) == 0 ? CPU_COUNT(&usable) : 1;
    return cores < MAX_WORKERS ? cores : MAX_WORKERS;
}

bool settings_read(settings *result, command wanted, char **arguments, settings_complaint *complain,
                   void *context)
{
    reading self = {result, wanted, complain, context, .valid = true};
    INVARIANT(flag_count <= MOST_FLAGS);
    *result = (settings){.workers = count_cores()};
    for (const flag *row = flags; row->name; row++)
        if (row->initial)
            row->type->read(row, slice_of(row->initial), field_of(result, row));
    while (*arguments)
        arguments = read_flag(&self, arguments);
    for (const flag *row = flags; row->name; row++)
        if (row->commands & wanted && !self.times_given[row - flags])
            read_variable(&self, row);
    return self.valid;
}

void settings_find_stray_variables(settings_complaint *complain, void *context)
{
    char known[VARIABLE_SIZE], problem[160];
    for (char **entry = environ; *entry; entry++) {
        slice rest = slice_of(*entry), name = slice_split(&rest, '=');
        const flag *row = flags;
        while (row->name && !slice_is(name, variable_of(row, known)))
            row++;
        if (row->name || !slice_is(slice_head(name, 8), "TIDINGS_"))
            continue;
        snprintf(problem, sizeof problem, "the variable %.*s is not a setting, and is ignored",
                 SLICE_BRIEF(name));
        complain(context, problem);
    }
}

void settings_print_help(FILE *out, command wanted)
{
    for (const flag *row = flags; row->name; row++) {
        if (!(row->commands & wanted))
            continue;
        const char *placeholder = row->type->placeholder;
        if (flag_is_secret(row))
            fprintf(out, "  %s  (only as a variable)", variable_of(row, (char[VARIABLE_SIZE]){0}));
        else
            fprintf(out, "  --%s%s%s", row->name, placeholder ? " " : "",
                    placeholder ? placeholder : "");
        if (row->initial)
            fprintf(out, "  (default %s)", row->initial);
        fprintf(out, "%s\n      %s\n", row->type->repeats ? "  (repeatable)" : "", row->help);
    }
}
