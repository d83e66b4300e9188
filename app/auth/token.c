#include "auth/token.h"

#include "base/encoding.h"
#include "base/memory.h"
#include "config/limits.h"
#include "json/input.h"
#include "json/output.h"
#include "json/walk.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>

enum { LONGEST_TOKEN = 16 * KIB };

static void add_signature(buffer *out, slice secret, slice signed_part)
{
    unsigned char mac[EVP_MAX_MD_SIZE];
    unsigned length = 0;
    memory_checked(HMAC(EVP_sha256(), secret.data, (int)secret.length,
                        (const unsigned char *)signed_part.data, signed_part.length, mac, &length));
    base64url_encode(out, (slice){(const char *)mac, length});
}

/* The texts are compared, so that a signature has only one spelling. */
static bool is_signed(const secrets *keys, slice signed_part, slice signature)
{
    buffer expected = {0};
    bool found = false;
    for (size_t i = 0; !found && i < keys->count; i++) {
        expected.length = 0;
        add_signature(&expected, keys->lines[i], signed_part);
        found = expected.length == signature.length &&
                !CRYPTO_memcmp(expected.data, signature.data, signature.length);
    }
    buffer_free(&expected);
    return found;
}

static bool decode_part(slice part, buffer *json, fault *why)
{
    buffer bytes = {0};
    bool valid = base64_decode(&bytes, part) && json_value_read(json, buffer_slice(&bytes), why) &&
                 json_type_of(buffer_slice(json)) == JSON_OBJECT;
    buffer_free(&bytes);
    return valid ||
           FAIL(why, FAULT_UNAUTHORIZED, "the token's header or claims are not JSON objects");
}

static bool check_header(slice header, fault *why)
{
    if (!slice_is(json_member(header, "alg"), "\"HS256\""))
        return FAIL(why, FAULT_UNAUTHORIZED, "the token's alg must be HS256");
    return !json_member(header, "crit").data ||
           FAIL(why, FAULT_UNAUTHORIZED, "the token's header has crit, which is not supported");
}

/* A JWT's times are in seconds, and may have a fraction. */
static bool read_time(slice value, int64_t *time_ms)
{
    double seconds, bound = (double)MAX_EXACT_INTEGER;
    if (!json_to_number(value, &seconds))
        return false;
    double ms = seconds * 1000;
    *time_ms = (int64_t)(ms < 0 ? 0 : ms > bound ? bound : ms);
    return true;
}

static bool read_claims(slice json, int64_t now_ms, token_claims *claims, fault *why)
{
    slice not_before = json_member(json, "nbf"), scope = json_member(json, "scope");
    int64_t start_ms = 0;
    if (!read_time(json_member(json, "exp"), &claims->expires_ms))
        return FAIL(why, FAULT_UNAUTHORIZED, "the token needs exp, a time in seconds since 1970");
    if (not_before.data && !read_time(not_before, &start_ms))
        return FAIL(why, FAULT_UNAUTHORIZED, "the token's nbf is not a time in seconds since 1970");
    if (now_ms >= claims->expires_ms)
        return FAIL(why, FAULT_TOKEN_EXPIRED, "the token has expired");
    if (now_ms < start_ms)
        return FAIL(why, FAULT_UNAUTHORIZED, "the token is not valid yet (nbf)");
    json_to_key(json_member(json, "sub"), &claims->sub);
    return !scope.data || json_to_bytes(scope, &claims->scope) ||
           FAIL(why, FAULT_UNAUTHORIZED, "the token's scope must be a space-separated string");
}

/* The signature comes first, so that nothing of a stranger's making is parsed. */
bool token_verify(const secrets *keys, slice token, int64_t now_ms, token_claims *claims,
                  fault *why)
{
    slice signature = token;
    slice header = slice_split(&signature, '.'), payload = slice_split(&signature, '.');
    if (!signature.data || token.length > LONGEST_TOKEN)
        return FAIL(why, FAULT_UNAUTHORIZED, "the token is not a JWT");
    if (!is_signed(keys, slice_head(token, header.length + 1 + payload.length), signature))
        return FAIL(why, FAULT_UNAUTHORIZED,
                    "the token is not signed, with HS256, by any of this server's secrets");

    buffer header_json = {0}, claims_json = {0};
    bool valid = decode_part(header, &header_json, why) &&
                 check_header(buffer_slice(&header_json), why) &&
                 decode_part(payload, &claims_json, why) &&
                 read_claims(buffer_slice(&claims_json), now_ms, claims, why);
    buffer_free(&header_json);
    buffer_free(&claims_json);
    return valid;
}

void token_claims_free(token_claims *claims)
{
    buffer_free(&claims->scope);
    buffer_free(&claims->sub);
}

void token_mint(const secrets *keys, slice scope, slice sub, int64_t expires_ms, buffer *out)
{
    buffer claims = {0}, signed_part = {0};
    json_writer *json = json_writer_new(&claims);
    json_open_object(json, NULL);
    json_put_string(json, "scope", scope);
    if (sub.length)
        json_put_string(json, "sub", sub);
    json_put_integer(json, "exp", (expires_ms + 999) / 1000);
    json_close_object(json);
    json_writer_free(json);

    base64url_encode(&signed_part, SLICE("{\"alg\":\"HS256\",\"typ\":\"JWT\"}"));
    buffer_add_char(&signed_part, '.');
    base64url_encode(&signed_part, buffer_slice(&claims));
    buffer_add(out, buffer_slice(&signed_part));
    buffer_add_char(out, '.');
    add_signature(out, keys->lines[0], buffer_slice(&signed_part));
    buffer_free(&claims);
    buffer_free(&signed_part);
}
