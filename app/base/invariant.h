/* Invariants are checked in every build. A worker owns no data, so aborting and being replaced is
 * safer than going on from a state that should be impossible. */
#pragma once

_Noreturn void invariant_broken(const char *condition, const char *file, int line);

#define INVARIANT(condition) \
    ((condition) ? (void)0 : invariant_broken(#condition, __FILE__, __LINE__))
