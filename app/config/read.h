/* Reads the settings from flags and TIDINGS_ variables. */
#pragma once

#include "config/flags.h"

#include <stdio.h>

typedef void settings_complaint(void *context, const char *problem);

/* `arguments` are those after the command's name, ending in NULL. A flag wins over its variable.
 * Reports every problem and is then false; what was refused keeps its default. */
bool settings_read(settings *, command, char **arguments, settings_complaint *, void *context);
void settings_print_help(FILE *, command);

/* Reports each TIDINGS_ variable that no flag goes by. These are not refused, because container
 * platforms make such variables of their own. */
void settings_find_stray_variables(settings_complaint *, void *context);
