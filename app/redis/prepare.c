#include "redis/prepare.h"

#include "redis/connection/tls.h"

bool redis_prepare(const settings *chosen, fault *why)
{
    redis_url url;
    fault cause;
    tls_files files = {chosen->redis_ca, chosen->redis_cert, chosen->redis_key};
    if (!redis_url_parse(&url, chosen->redis_url, &cause))
        return FAIL(why, FAULT_INVALID_ARGUMENT, "--redis: %s", cause.detail);
    if (url.uses_tls)
        return tls_load(&files, why);
    return !(files.authorities.length || files.certificate.length || files.key.length) ||
           FAIL(why, FAULT_INVALID_ARGUMENT,
                "--redis-ca, --redis-cert and --redis-key are for TLS, so --redis must start with "
                "rediss://, rediss+sentinel:// or rediss+cluster://");
}
