/* The supervisor only forks, reaps and signals, so that nothing a client sends can end it. */
#pragma once

#include "auth/keyring.h"
#include "config/settings.h"

/* Serves until SIGTERM or SIGINT. False if it could not start. */
bool supervisor_run(const settings *, keyring *, fault *why);
