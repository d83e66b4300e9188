#include "api/routes.h"

#include "api/ops/handlers.h"

const route ops_routes[] = {
    {HTTP_GET, "/boards", SCOPE_ADMIN, "from", ops_list_boards},
    {HTTP_GET, "/queues", SCOPE_ADMIN, "from", ops_list_queues},
    {HTTP_GET, "/metrics", SCOPE_METRICS, "queues", ops_metrics},
    {HTTP_GET, "/healthz", SCOPE_PUBLIC, "", ops_health},
    {0},
};
