#include "check.h"

#include "auth/scope.h"
#include "auth/token.h"
#include "config/origin.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define SECRET "0123456789abcdef0123456789abcdef"
#define OTHER_SECRET "another secret, of 32 bytes or more"

/* Made by PyJWT with SECRET. Each expires at 2,000 s, but for the last, which has no exp. */
static const char READS_57[] = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9."
                               "eyJzY29wZSI6InJlYWQ6NTciLCJleHAiOjIwMDB9."
                               "0uFJexl961WIk0D-8A7K5zvBlwFvXBVt1EBw5Xemu5U";
static const char FROM_1000_5[] = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9."
                                  "eyJuYmYiOjEwMDAuNSwiZXhwIjoyMDAwfQ."
                                  "t6Tt6Sl8doHv4iJNPiqtNTCHJviZmv-MfUkWD3xKS2Y";
static const char FOR_EVER[] = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9."
                               "eyJzY29wZSI6ImFkbWluIn0."
                               "AElTZ8aC4GIu2_KAShn2bRLCcfIgVKMJROvl5HKAnys";

static settings chosen;
static keyring keys;
static fault why;

static bool load(const char *text)
{
    static char path[32];
    int file = memfd_create("secrets", 0);
    dprintf(file, "%s", text);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    chosen.secret_file = slice_of(path);
    bool loaded = keyring_load(&keys, &chosen, &why);
    close(file);
    return loaded;
}

static bool verifies(slice token, int64_t now_ms)
{
    const token_claims *claims = token_verify(&keys, token, now_ms, &why);
    return claims && claims_check_time(claims, now_ms, &why);
}

TEST(the_first_secret_signs_as_a_jwt_library_does)
{
    buffer token = {0};
    assert_true(load(SECRET "\n" OTHER_SECRET));
    token_mint(&keys, SLICE("read:57"), NO_SLICE, 0, 2000000, &token);
    assert_written(&token, READS_57);
}

TEST(any_secret_verifies_however_the_file_was_saved)
{
    assert_true(load("\xEF\xBB\xBF" OTHER_SECRET "\r\n\r\n" SECRET "\r\n"));
    const token_claims *claims = token_verify(&keys, slice_of(READS_57), 0, &why);
    assert_int_equal(claims->expires_ms, 2000000);
    assert_text(claims->scope, "read:57");
    assert_true(load(OTHER_SECRET));
    assert_false(verifies(slice_of(READS_57), 0));
}

TEST(a_bad_file_leaves_the_secrets_as_they_were)
{
    assert_true(load(SECRET));
    assert_false(load(OTHER_SECRET "\nshort\n"));
    assert_fault(&why, FAULT_INVALID_ARGUMENT, "line 2");
    assert_false(load(" \n"));
    assert_fault(&why, FAULT_INVALID_ARGUMENT, "empty");
    assert_true(verifies(slice_of(READS_57), 0));
}

TEST(a_token_is_valid_from_30_s_before_nbf_until_exp)
{
    assert_true(load(SECRET));
    assert_false(verifies(slice_of(FROM_1000_5), 970499));
    assert_fault(&why, FAULT_UNAUTHORIZED, "nbf");
    assert_true(verifies(slice_of(FROM_1000_5), 970500));
    assert_true(verifies(slice_of(FROM_1000_5), 1999999));
    assert_false(verifies(slice_of(FROM_1000_5), 2000000));
    assert_fault(&why, FAULT_TOKEN_EXPIRED, "expired");
    assert_false(verifies(slice_of(FOR_EVER), 0));
    assert_fault(&why, FAULT_UNAUTHORIZED, "exp");
}

TEST(no_bit_of_a_token_can_be_changed_or_cut_off)
{
    char token[sizeof READS_57];
    assert_true(load(SECRET));
    assert_true(verifies(slice_of(READS_57), 0));
    for (size_t bit = 0; bit < 8 * strlen(READS_57); bit++) {
        memcpy(token, READS_57, sizeof token);
        assert_false(verifies((slice){token, bit / 8}, 0));
        token[bit / 8] ^= 1 << bit % 8;
        assert_false(verifies((slice){token, sizeof token - 1}, 0));
    }
}

static void verify_large_token(int64_t expires_ms, int64_t now_ms)
{
    buffer token = {0}, sub = {0};
    add_repeated(&sub, "x", 8000);
    token_mint(&keys, SLICE("admin"), buffer_slice(&sub), 0, expires_ms, &token);
    assert_true(verifies(buffer_slice(&token), now_ms));
    buffer_free(&token);
    buffer_free(&sub);
}

TEST(the_cache_is_bounded_and_keeps_what_is_in_use)
{
    assert_true(load(SECRET));
    assert_true(verifies(slice_of(READS_57), 0));
    for (int64_t second = 1; second <= 1500; second++) {
        verify_large_token(second * 1000, 0);
        assert_in_range(keys.verified.bytes, 1, TOKEN_CACHE_BYTES);
        assert_non_null(token_cache_find(&keys.verified, slice_of(READS_57)));
    }
    assert_in_range(keys.verified.by_signature.count, 500, 1000);
    verify_large_token(3000000, 2000000);
    assert_int_equal(keys.verified.by_signature.count, 1);
}

TEST(each_scope_allows_its_own_work_and_no_other)
{
    static const struct {
        const char *granted;
        unsigned allowed;
    } cases[] = {
        {"read:57", 1 << SCOPE_READ},
        {"append:5*", 1 << SCOPE_APPEND},
        {"inspect:*", 1 << SCOPE_INSPECT},
        {"put:57", 1 << SCOPE_PUT},
        {"work:57", 1 << SCOPE_WORK | 1 << SCOPE_INSPECT},
        {"own:57", 1 << SCOPE_OWN | 1 << SCOPE_READ | 1 << SCOPE_APPEND},
        {"member:57", 1 << SCOPE_MEMBER | 1 << SCOPE_READ},
        {"manage:57", 1 << SCOPE_MANAGE | 1 << SCOPE_PUT | 1 << SCOPE_WORK | 1 << SCOPE_INSPECT},
        {"openid  metrics read:57", 1 << SCOPE_METRICS | 1 << SCOPE_READ},
        {"admin", ~0u},
        {"", 0},
        {"read read: read:5 read:578 READ:57 admin:57 metrics:* public public:* *", 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (scope needed = SCOPE_ADMIN; needed < SCOPE_PUBLIC; needed++)
            assert_int_equal(!!scopes_allowing(slice_of(cases[i].granted), needed, SLICE("57")),
                             cases[i].allowed >> needed & 1);
}

static bool same_origin(const char *first, const char *second)
{
    origin a, b;
    return origin_parse(slice_of(first), &a) && origin_parse(slice_of(second), &b) &&
           origin_equal(&a, &b);
}

TEST(an_origin_is_its_scheme_host_and_port)
{
    assert_true(same_origin("https://example.com", "HTTPS://Example.com:443/"));
    assert_true(same_origin("http://[::1]", "http://[::1]:80"));
    assert_false(same_origin("https://example.com", "http://example.com:443"));
    assert_false(same_origin("https://example.com", "https://example.com:8443"));
    assert_false(same_origin("https://example.com", "https://example.com.test"));
    assert_false(same_origin("https://example.com", "https://example.com@other.test"));
    assert_false(same_origin("null", "null"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_secret_signs_as_a_jwt_library_does),
        cmocka_unit_test(any_secret_verifies_however_the_file_was_saved),
        cmocka_unit_test(a_bad_file_leaves_the_secrets_as_they_were),
        cmocka_unit_test(a_token_is_valid_from_30_s_before_nbf_until_exp),
        cmocka_unit_test(no_bit_of_a_token_can_be_changed_or_cut_off),
        cmocka_unit_test(the_cache_is_bounded_and_keeps_what_is_in_use),
        cmocka_unit_test(each_scope_allows_its_own_work_and_no_other),
        cmocka_unit_test(an_origin_is_its_scheme_host_and_port),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
