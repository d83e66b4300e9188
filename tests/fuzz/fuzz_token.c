/* Nothing verifies without the secret. Since that check hides all the others from a fuzzer, the
 * input is also signed, as a header and claims on two lines, and minted, as a scope. */
#include "fuzz.h"

#include "auth/scope.h"
#include "auth/token.h"
#include "base/encoding.h"
#include "http/status.h"

#include <openssl/hmac.h>

#define SECRET "0123456789abcdef0123456789abcdef"

enum { NOW_MS = 1000000 };

static const settings chosen;
static keyring keys = {.settings = &chosen,
                       .secrets = {.lines = {{SECRET, sizeof SECRET - 1}}, .count = 1}};

static fault_code verdict_on(slice token)
{
    fault why = {0};
    const token_claims *claims = token_verify(&keys, token, NOW_MS, &why);
    bool valid = claims && claims_check_time(claims, NOW_MS, &why);
    if (valid)
        REQUIRE(claims->expires_ms > NOW_MS && slice_is_utf8(claims->scope));
    else
        REQUIRE(fault_status(why.code) == 401 && explains(&why));
    return valid ? FAULT_NONE : why.code;
}

static void sign(buffer *token, slice header, slice claims)
{
    unsigned char mac[32];
    base64url_encode(token, header);
    buffer_add_char(token, '.');
    base64url_encode(token, claims);
    HMAC(EVP_sha256(), SECRET, sizeof SECRET - 1, (const unsigned char *)token->data, token->length,
         mac, NULL);
    buffer_add_char(token, '.');
    base64url_encode(token, (slice){(const char *)mac, sizeof mac});
}

static void check_signed(slice input)
{
    buffer token = {0};
    slice claims = input, header = slice_split(&claims, '\n');
    sign(&token, header, claims.data ? claims : SLICE(""));
    if (verdict_on(buffer_slice(&token)) == FAULT_NONE) {
        REQUIRE(contains(header, SLICE("\"HS256\"")));
        REQUIRE(contains(claims, SLICE("\"exp\"")) || contains(claims, SLICE("\\u")));
        token.data[input.length * 7 % token.length] ^= 1 << input.length % 8;
        REQUIRE(verdict_on(buffer_slice(&token)) == FAULT_UNAUTHORIZED);
    }
    buffer_free(&token);
}

static void check_minted(slice granted)
{
    buffer token = {0};
    token_mint(&keys, granted, NO_SLICE, NOW_MS, NOW_MS + 1000, &token);
    if (slice_is_utf8(granted) && granted.length < 1000) {
        const token_claims *claims = token_verify(&keys, buffer_slice(&token), NOW_MS, &(fault){0});
        REQUIRE(claims && slice_equal(claims->scope, granted));
    }
    buffer_free(&token);
}

static void check_scope(slice granted)
{
    bool expected = false;
    for (slice rest = granted; rest.data;) {
        slice pattern = slice_split(&rest, ' ');
        expected |= slice_is(pattern, "admin");
        expected |= slice_among(slice_split(&pattern, ':'), "read own member") &&
                    slice_among(pattern, "* 5* 57* 57");
    }
    REQUIRE(!!scopes_allowing(granted, SCOPE_READ, SLICE("57")) == expected);
}

static void check_input(slice input)
{
    REQUIRE(verdict_on(input) == FAULT_UNAUTHORIZED);
    check_signed(input);
    check_minted(input);
    check_scope(input);
    token_cache_free(&keys.verified);
}
