#include "api/routes.h"

#include "api/queues/handlers.h"

#define PUT_PARAMETERS "key keyBase64 delayMs maxDelayMs priority version ifAbsent"

const route queue_routes[] = {
    {HTTP_POST, "/queues/{q}/items", SCOPE_PUT, "", queue_put_batch},
    {HTTP_POST, "/queues/{q}/claim", SCOPE_WORK, "", queue_claim},
    {HTTP_POST, "/queues/{q}/take", SCOPE_WORK, "", queue_take},
    {HTTP_POST, "/queues/{q}/ack", SCOPE_WORK, "", queue_ack},
    {HTTP_POST, "/queues/{q}/retry", SCOPE_WORK, "", queue_retry},
    {HTTP_POST, "/queues/{q}/extend", SCOPE_WORK, "", queue_extend},
    {HTTP_POST, "/queues/{q}/redrive", SCOPE_WORK, "", queue_redrive},
    {HTTP_GET, "/queues/{q}/items", SCOPE_INSPECT, "prefix state limit after", queue_list},
    {HTTP_DELETE, "/queues/{q}/items", SCOPE_PUT, "prefix", queue_delete_prefix},
    {HTTP_PUT, "/queues/{q}/item", SCOPE_PUT, PUT_PARAMETERS, queue_put_one},
    {HTTP_GET, "/queues/{q}/item", SCOPE_INSPECT, "key keyBase64", queue_get_item},
    {HTTP_DELETE, "/queues/{q}/item", SCOPE_PUT, "key keyBase64", queue_delete_item},
    {HTTP_GET, "/queues/{q}", SCOPE_INSPECT, "", queue_counts},
    {HTTP_DELETE, "/queues/{q}", SCOPE_MANAGE, "", queue_delete},
    {0},
};
