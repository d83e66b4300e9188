/* Whether settings, and the Redis that they name, are fit to serve. */
#pragma once

#include "auth/keyring.h"
#include "config/read.h"

/* All that `serve` insists on before it starts. Reports every problem, and loads the keys. */
bool check_settings(settings *, keyring *, char **arguments, settings_complaint *, void *context);

/* `tidings check`: prints its findings. False if any is a problem, not merely a warning. */
bool check_run(char **arguments);
