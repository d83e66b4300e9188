/* The one way from a request to its handler, past every check that its route declares. */
#pragma once

#include "http/request.h"

/* Call before forking: gives each route its row in the pool's statistics. */
void dispatch_prepare(void);
void dispatch(request *);
