/* Each returns the exit status. */
#pragma once

#include "cli/options.h"
#include "cli/remote.h"

int run_put(remote *queue, const options *);
int run_work(remote *queue, const options *);
int run_export(remote *queue, const options *);
int run_follow(remote *board, const options *);
