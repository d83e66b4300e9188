#include "api/routes.h"

#include "api/queues/handlers.h"

#define PUT_PARAMETERS                                                                          \
    "key keyBase64 delayMs maxDelayMs runAt priority version ifAbsent group collect expiresAt " \
    "cron timeZone log"
#define RANGE_PARAMETERS "prefix state group ungrouped scheduled after before"
#define LIST_PARAMETERS "prefix state group ungrouped scheduled limit after place"

const route queue_routes[] = {
    {HTTP_POST, "/queues/{q}/items", SCOPE_PUT, "", queues_put_batch},
    {HTTP_POST, "/queues/{q}/claim", SCOPE_WORK, "", queues_claim},
    {HTTP_POST, "/queues/{q}/ack", SCOPE_WORK, "", queues_ack},
    {HTTP_POST, "/queues/{q}/log", SCOPE_WORK, "", queues_log},
    {HTTP_POST, "/queues/{q}/take", SCOPE_WORK, "", queues_take},
    {HTTP_POST, "/queues/{q}/retry", SCOPE_WORK, "", queues_retry},
    {HTTP_POST, "/queues/{q}/extend", SCOPE_WORK, "", queues_extend},
    {HTTP_PUT, "/queues/{q}/item", SCOPE_PUT, PUT_PARAMETERS, queues_put_one},
    {HTTP_GET, "/queues/{q}/output", SCOPE_INSPECT, "key keyBase64 waitMs", queues_get_output},
    {HTTP_GET, "/queues/{q}", SCOPE_INSPECT, "", queues_counts},
    {HTTP_GET, "/queues/{q}/item", SCOPE_INSPECT, "key keyBase64", queues_get_item},
    {HTTP_GET, "/queues/{q}/items", SCOPE_INSPECT, LIST_PARAMETERS, queues_list},
    {HTTP_GET, "/queues/{q}/count", SCOPE_INSPECT, RANGE_PARAMETERS, queues_count},
    {HTTP_GET, "/queues/{q}/groups", SCOPE_INSPECT, "limit after limits", queues_groups},
    {HTTP_GET, "/queues/{q}/settings", SCOPE_INSPECT, "", queues_get_settings},
    {HTTP_PATCH, "/queues/{q}/settings", SCOPE_MANAGE, "", queues_change_settings},
    {HTTP_POST, "/queues/{q}/redrive", SCOPE_WORK, "", queues_redrive},
    {HTTP_POST, "/queues/{q}/release", SCOPE_MANAGE, "", queues_release},
    {HTTP_DELETE, "/queues/{q}/item", SCOPE_MANAGE, "key keyBase64 ifTag", queues_delete_item},
    {HTTP_DELETE, "/queues/{q}/items", SCOPE_MANAGE, RANGE_PARAMETERS, queues_delete_range},
    {HTTP_DELETE, "/queues/{q}", SCOPE_MANAGE, "", queues_delete},
    {0},
};
