/* Some commands are programs of their own, installed in the same folder as this one. */
#pragma once

/* Becomes that program, with arguments[0] replaced by its path. Returns an exit status, having
 * said why, only if it cannot. */
int companion_run(const char *name, char **arguments);
