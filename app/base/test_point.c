#include "base/test_point.h"

void test_point(const char *name, const caller *whose)
{
    (void)name, (void)whose;
}
