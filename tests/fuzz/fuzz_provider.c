/* Any bytes, as a file of public keys, give usable keys or a reason. As a token they never verify.
 * As a provider's claims they get no scope beyond the grants, whatever the `sub`. */
#include "fuzz.h"

#include "auth/scope.h"
#include "auth/token.h"
#include "json/input.h"
#include "json/walk.h"

#include <openssl/err.h>

#define KEYS                                                                                  \
    "{\"keys\":[{\"kty\":\"OKP\",\"crv\":\"Ed25519\",\"x\":\"Tajwq1y0xJQ2EVSG40uyJXZf0QeA6u_" \
    "IGk7XIGtkGTo\"},"                                                                        \
    "{\"kty\":\"EC\",\"crv\":\"P-256\",\"kid\":\"1\",\"x\":\"uTzz6YRw1p5Ic3Y9x9d6zIvKz7-"     \
    "SzjxmjjYIICbWvC0\","                                                                     \
    "\"y\":\"xdWPJuyQi6-2IPUuLqn4XqbkTjzSlq1ENzubeetuJas\"}]}"

static settings chosen;
static keyring keys = {.settings = &chosen};

static void prepare(void)
{
    chosen.issuer = SLICE("i");
    chosen.audience = SLICE("a");
    chosen.grant = (slice_list){{SLICE("read:user-{sub}"), SLICE("append:{sub} put:mail")}, 2};
    REQUIRE(public_keys_parse(&keys.public_keys, SLICE(KEYS), &(fault){0}));
    REQUIRE(keys.public_keys.count == 2);
}

static void check_as_keys(slice text)
{
    public_keys parsed = {0};
    fault why = {0};
    REQUIRE(public_keys_parse(&parsed, text, &why) ? parsed.count > 0 : explains(&why));
    public_keys_free(&parsed);
}

static void check_as_claims(slice json)
{
    buffer space = {0};
    token_claims claims;
    if (claims_read(&claims, &space, json, &chosen, true, &(fault){0})) {
        scope_set granted = SCOPE_BIT(SCOPE_READ) | SCOPE_BIT(SCOPE_APPEND) | SCOPE_BIT(SCOPE_PUT);
        REQUIRE(!(scopes_in(claims.scope) & ~granted) && !contains(claims.scope, SLICE("*")));
        REQUIRE(scopes_allowing(claims.scope, SCOPE_PUT, SLICE("mail")));
        REQUIRE(!scopes_allowing(claims.scope, SCOPE_READ, SLICE("user-")));
        REQUIRE(!scopes_allowing(claims.scope, SCOPE_READ, SLICE("user-7")) ||
                slice_is(claims.sub, "7"));
    }
    buffer_free(&space);
}

static void check_input(slice input)
{
    buffer json = {0};
    fault why = {0};
    if (!keys.public_keys.count)
        prepare();
    check_as_keys(input);
    REQUIRE(!token_verify(&keys, input, 0, &why) && why.code == FAULT_UNAUTHORIZED);
    REQUIRE(!ERR_peek_error());
    if (json_value_read(&json, input, &why))
        check_as_claims(buffer_slice(&json));
    buffer_free(&json);
}
