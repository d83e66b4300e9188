/* One worker: wires the parts together and runs their event loop. */
#pragma once

#include "auth/keyring.h"
#include "http/server.h"

#include <signal.h>

/* Asks a worker to reread the secrets, and to leave without failing any request. */
#define SIGNAL_RETIRE SIGUSR1

enum {
    /* Longer than a web server keeps a connection: see keepalive_time in nginx/http.conf. */
    RETIRE_DEADLINE_MS = 75000,
    STOP_DEADLINE_MS = 10000,
};

/* Call with signals blocked. Returns when the worker has retired, or stopped after SIGTERM. */
void worker_run(const settings *, const listeners *, keyring *);
