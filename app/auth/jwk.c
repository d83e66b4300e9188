#include "auth/jwk.h"

#include "base/encoding.h"
#include "base/memory.h"
#include "json/walk.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>

static bool add_bytes(buffer *out, slice jwk, const char *name)
{
    buffer text = {0};
    bool valid = json_to_bytes(json_member(jwk, name), &text) && text.length &&
                 base64_decode(out, buffer_slice(&text));
    buffer_free(&text);
    return valid;
}

static BIGNUM *read_number(slice jwk, const char *name)
{
    buffer bytes = {0};
    BIGNUM *number = NULL;
    if (add_bytes(&bytes, jwk, name))
        number = BN_bin2bn((const unsigned char *)bytes.data, (int)bytes.length, NULL);
    buffer_free(&bytes);
    return number;
}

static EVP_PKEY *build_key(const char *type, OSSL_PARAM_BLD *parts)
{
    EVP_PKEY *key = NULL;
    OSSL_PARAM *parameters = OSSL_PARAM_BLD_to_param(parts);
    EVP_PKEY_CTX *context = memory_checked(EVP_PKEY_CTX_new_from_name(NULL, type, NULL));
    if (parameters && EVP_PKEY_fromdata_init(context) == 1)
        EVP_PKEY_fromdata(context, &key, EVP_PKEY_PUBLIC_KEY, parameters);
    EVP_PKEY_CTX_free(context);
    OSSL_PARAM_free(parameters);
    return key;
}

static EVP_PKEY *read_rsa(slice jwk, OSSL_PARAM_BLD *parts)
{
    BIGNUM *modulus = read_number(jwk, "n"), *exponent = read_number(jwk, "e");
    /* With an exponent of 1, anyone could sign. */
    bool valid = modulus && exponent && BN_num_bits(exponent) > 1 &&
                 OSSL_PARAM_BLD_push_BN(parts, OSSL_PKEY_PARAM_RSA_N, modulus) &&
                 OSSL_PARAM_BLD_push_BN(parts, OSSL_PKEY_PARAM_RSA_E, exponent);
    EVP_PKEY *key = valid ? build_key("RSA", parts) : NULL;
    BN_free(modulus);
    BN_free(exponent);
    return key;
}

/* A point is x alone for Ed25519. For P-256 it is the byte 4, for "uncompressed", then x and y. */
static EVP_PKEY *read_point(slice jwk, OSSL_PARAM_BLD *parts, bool is_p256)
{
    buffer point = {0};
    buffer_add_text(&point, is_p256 ? "\x04" : "");
    bool valid = add_bytes(&point, jwk, "x");
    if (is_p256)
        valid = valid && add_bytes(&point, jwk, "y") &&
                OSSL_PARAM_BLD_push_utf8_string(parts, OSSL_PKEY_PARAM_GROUP_NAME, "P-256", 0);
    valid =
        valid && point.length &&
        OSSL_PARAM_BLD_push_octet_string(parts, OSSL_PKEY_PARAM_PUB_KEY, point.data, point.length);
    EVP_PKEY *key = valid ? build_key(is_p256 ? "EC" : "ED25519", parts) : NULL;
    buffer_free(&point);
    return key;
}

static bool is_for_signatures(slice jwk)
{
    slice use = json_member(jwk, "use"), operations = json_member(jwk, "key_ops");
    return (!use.data || json_string_is(use, SLICE("sig"))) &&
           (!operations.data || json_lists(operations, SLICE("verify")));
}

EVP_PKEY *jwk_to_key(slice jwk)
{
    if (!is_for_signatures(jwk))
        return NULL;
    slice curve = json_member(jwk, "crv");
    OSSL_PARAM_BLD *parts = memory_checked(OSSL_PARAM_BLD_new());
    EVP_PKEY *key = NULL;
    if (json_string_is(json_member(jwk, "kty"), SLICE("RSA")))
        key = read_rsa(jwk, parts);
    else if (json_string_is(curve, SLICE("P-256")))
        key = read_point(jwk, parts, true);
    else if (json_string_is(curve, SLICE("Ed25519")))
        key = read_point(jwk, parts, false);
    OSSL_PARAM_BLD_free(parts);
    return key;
}
