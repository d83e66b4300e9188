#include "config/flags.h"

#include "base/memory.h"
#include "base/units.h"
#include "config/name.h"
#include "config/origin.h"

#include <ctype.h>

#define DAY_MS INT64_C(86400000)
#define LONGEST_MS (3650 * DAY_MS)
enum { SHORTEST_TTL_MS = 10, MOST_EVENTS = 100000000 };

static bool in_range(const flag *self, const int64_t *value)
{
    return *value >= self->low && *value <= self->high;
}

static bool read_count(const flag *self, slice text, void *field)
{
    return slice_to_integer(text, field) && in_range(self, field);
}

static bool read_duration(const flag *self, slice text, void *field)
{
    return duration_parse(text, field) && in_range(self, field);
}

static bool read_size(const flag *self, slice text, void *field)
{
    return size_parse(text, field) && in_range(self, field);
}

static bool read_mode(const flag *self, slice text, void *field)
{
    slice digits = slice_span(&text, "01234567");
    int64_t *mode = field;
    *mode = 0;
    for (size_t i = 0; i < digits.length && in_range(self, mode); i++)
        *mode = *mode * 8 + (digits.data[i] - '0');
    return digits.length >= 3 && !text.length && in_range(self, mode);
}

static bool read_switch(const flag *self, slice text, void *field)
{
    (void)self;
    *(bool *)field = slice_among(text, "true True TRUE 1 yes on");
    return *(bool *)field || slice_among(text, "false False FALSE 0 no off");
}

static bool read_level(const flag *self, slice text, void *field)
{
    log_level *level = field;
    (void)self;
    for (*level = LOG_ERROR; *level > LOG_DEBUG; --*level)
        if (slice_equal_ignoring_case(text, slice_of(log_level_name(*level))))
            return true;
    return slice_equal_ignoring_case(text, slice_of(log_level_name(LOG_DEBUG)));
}

static bool read_text(const flag *self, slice text, void *field)
{
    (void)self;
    *(slice *)field = text;
    return text.length;
}

/* Narrower than a name, since it is also written in Redis's ACL rules and on command lines. */
static bool read_key_prefix(const flag *self, slice text, void *field)
{
    slice rest = text;
    slice_span(&rest, LETTERS_AND_DIGITS "_.:@-");
    return !rest.length && name_is_valid(text) && isalnum(*text.data) &&
           read_text(self, text, field);
}

/* Only what needs no escaping, since it is compared with raw URLs and written into them. */
static bool read_path(const flag *self, slice text, void *field)
{
    (void)self;
    while (text.length && text.data[text.length - 1] == '/')
        text.length--;
    *(slice *)field = text;
    while (slice_eat(&text, SLICE("/")))
        if (!slice_span(&text, LETTERS_AND_DIGITS "_.~-").length)
            return false;
    return !text.length;
}

static bool add_text(const flag *self, slice text, void *field)
{
    slice_list *list = field;
    (void)self;
    list->items[list->count++] = text;
    return true;
}

static bool add_pattern(const flag *self, slice text, void *field)
{
    return read_pattern_is_valid(text) && add_text(self, text, field);
}

static bool add_origin(const flag *self, slice text, void *field)
{
    origin parsed;
    return origin_parse(text, &parsed) && add_text(self, text, field);
}

static bool add_retention(const flag *self, slice text, void *field)
{
    retention_list *list = field;
    retention rule = {.pattern = slice_trim(slice_split(&text, '='))};
    if (!pattern_is_valid(rule.pattern) || !text.data ||
        !read_duration(self, slice_trim(slice_split(&text, ',')), &rule.ttl_ms))
        return false;
    if (text.data && (!slice_to_integer(slice_trim(text), &rule.max_events) || !rule.max_events ||
                      rule.max_events > MOST_EVENTS))
        return false;
    list->items[list->count++] = rule;
    return true;
}

static bool add_timed_pattern(const flag *self, slice text, void *field)
{
    return !memchr(text.data, ',', text.length) && add_retention(self, text, field);
}

static const flag_type COUNT = {read_count, "N", "a whole number", false};
static const flag_type DURATION = {read_duration, "DURATION", "a duration in ms, s, m, h or d",
                                   false};
static const flag_type SIZE = {read_size, "SIZE", "a size in bytes, K, M or G", false};
static const flag_type MODE = {read_mode, "MODE", "octal permissions such as 0660", false};
static const flag_type SWITCH = {read_switch, NULL, "true or false", false};
static const flag_type LEVEL = {read_level, "LEVEL", "debug, info, warn or error", false};
static const flag_type URL = {read_text, "URL", "a URL", false};
static const flag_type TEXT = {read_text, "TEXT", "some text", false};
static const flag_type SECRETS = {read_text, "SECRET", "secrets, one a line", false};
static const flag_type FILE_NAME = {read_text, "FILE", "a file's name", false};
static const flag_type PREFIX = {read_key_prefix, "PREFIX",
                                 "made of A-Z a-z 0-9 _ . : @ -, with a letter or digit first",
                                 false};
static const flag_type PATH = {read_path, "PATH", "a path such as /live, of A-Z a-z 0-9 _ . ~ -",
                               false};
static const flag_type ADDRESSES = {add_text, "ADDRESS", "an address", true};
static const flag_type SCOPES = {add_text, "SCOPE", "a scope", true};
static const flag_type PATTERNS = {add_pattern, "PATTERN", "a name, or a prefix and *", true};
static const flag_type ORIGINS = {add_origin, "ORIGIN",
                                  "an origin such as https://app.example.com, with no path", true};
static const flag_type RETENTIONS = {add_retention, "PATTERN=TTL[,EVENTS]",
                                     "like dash-*=24h or dash-*=24h,50000, with a TTL", true};
static const flag_type TIMED_PATTERNS = {add_timed_pattern, "PATTERN=DURATION",
                                         "like job-*=24h, with a duration", true};

#define FIELD(member) offsetof(settings, member)

const flag flags[] = {
    {"listen", COMMAND_SERVE, &ADDRESSES, FIELD(listen),
     .help = "unix:PATH or HOST:PORT; by default, what systemd or spawn-fcgi hands over"},
    {"socket-mode", COMMAND_SERVE, &MODE, FIELD(socket_mode), 0, 0777, NULL, "0660",
     "permissions of the unix sockets"},
    {"workers", COMMAND_SERVE, &COUNT, FIELD(workers), 1, MAX_WORKERS, "1 to 256",
     .help = "worker processes; by default, one for each core"},
    {"max-held", COMMAND_SERVE, &COUNT, FIELD(max_held), 1, 10000000, "1 to 10000000",
     .help = "waiting requests in one worker; by default, what the descriptor limit allows"},
    {"base-path", COMMAND_SERVE, &PATH, FIELD(base_path),
     .help = "where the web server mounts the API"},
    {"redis", COMMAND_SERVE, &URL, FIELD(redis_url), .initial = "redis://127.0.0.1:6379",
     .help = "redis://, unix://, redis+sentinel:// or redis+cluster://; rediss for TLS"},
    {"redis-ca", COMMAND_SERVE, &FILE_NAME, FIELD(redis_ca),
     .help = "the authorities that vouch for Redis, in place of the system's"},
    {"redis-cert", COMMAND_SERVE, &FILE_NAME, FIELD(redis_cert),
     .help = "a client certificate to show to Redis"},
    {"redis-key", COMMAND_SERVE, &FILE_NAME, FIELD(redis_key),
     .help = "its key, unless that is in the same file"},
    {"allow-data-loss", COMMAND_SERVE, &SWITCH, FIELD(allow_data_loss),
     .help = "accept puts and other durable writes even if Redis could evict or lose them"},
    {"key-prefix", COMMAND_SERVE, &PREFIX, FIELD(key_prefix), .initial = "kanbo",
     .help = "the start of every Redis key"},
    {"ttl", COMMAND_SERVE, &DURATION, FIELD(ttl_ms), SHORTEST_TTL_MS, LONGEST_MS, "10ms to 3650d",
     "50s", "a board's events expire this long after its last append"},
    {"max-events", COMMAND_SERVE, &COUNT, FIELD(max_events), 1, MOST_EVENTS, "1 to 100000000",
     "10000", "a board drops its oldest events past this many"},
    {"max-board-bytes", COMMAND_SERVE, &SIZE, FIELD(max_board_bytes), 128, INT64_C(64) << 30,
     "128 to 64G", "16M", "a board drops its oldest events past this size"},
    {"retain", COMMAND_SERVE, &RETENTIONS, FIELD(retain), SHORTEST_TTL_MS, LONGEST_MS,
     "10ms to 3650d", .help = "other retention for some boards; the first match wins"},
    {"forget", COMMAND_SERVE, &TIMED_PATTERNS, FIELD(forget), SHORTEST_TTL_MS, LONGEST_MS,
     "10ms to 3650d", .help = "boards and drained queues that vanish after this long unwritten"},
    {"max-attempts", COMMAND_SERVE, &COUNT, FIELD(max_attempts), 1, 1000000, "1 to 1000000", "10",
     "deliveries before a queue item is dead"},
    {"max-queue-items", COMMAND_SERVE, &COUNT, FIELD(max_queue_items), 1, 1000000000,
     "1 to 1000000000", "10000000", "keys in one queue, dead ones included"},
    {"member-events", COMMAND_SERVE, &COUNT, FIELD(member_events), 0, 1000000000, "0 to 1000000000",
     "20", "events that one member may write a second, in bursts of ten times that; 0 for any"},
    {"member-bytes", COMMAND_SERVE, &SIZE, FIELD(member_bytes), 0, INT64_C(64) << 30, "0 to 64G",
     "32K", "the same for their bytes"},
    {"member-state", COMMAND_SERVE, &SIZE, FIELD(member_state), 0, INT64_C(64) << 30, "0 to 64G",
     "64K", "one member's share of a board's state; 0 for any"},
    {"member-keys", COMMAND_SERVE, &COUNT, FIELD(member_keys), 0, 1000000000, "0 to 1000000000",
     "100", "the same in keys"},
    {"log-level", COMMAND_SERVE, &LEVEL, FIELD(log_level), .initial = "info",
     .help = "debug, info, warn or error; debug traces each request"},
    {"secret-file", COMMAND_SERVE | COMMAND_TOKEN, &FILE_NAME, FIELD(secret_file),
     .help = "secrets for tokens, one a line: the first signs, and all verify"},
    {"secret", COMMAND_SERVE | COMMAND_TOKEN, &SECRETS, FIELD(secret),
     .help = "the same secrets, in place of a file"},
    {"public-key", COMMAND_SERVE, &FILE_NAME, FIELD(public_key),
     .help = "an identity provider's keys: PEM, a JWK Set or a map of certificates"},
    {"issuer", COMMAND_SERVE, &TEXT, FIELD(issuer), .help = "the iss of that provider's tokens"},
    {"audience", COMMAND_SERVE, &TEXT, FIELD(audience),
     .help = "their aud, or without one client_id or azp; also an HS256 token's aud, if any"},
    {"grant", COMMAND_SERVE, &SCOPES, FIELD(grant),
     .help = "a scope for each of that provider's tokens, such as read:user-{sub}"},
    {"open", COMMAND_SERVE, &SWITCH, FIELD(open), .help = "serve everyone, without tokens"},
    {"public-read", COMMAND_SERVE, &PATTERNS, FIELD(public_read),
     .help = "boards that anyone may read"},
    {"cache", COMMAND_SERVE, &TIMED_PATTERNS, FIELD(cache), 1000, DAY_MS, "1s to 1d",
     .help = "boards whose reads without a token a shared cache may keep this long"},
    {"allow-origin", COMMAND_SERVE, &ORIGINS, FIELD(allow_origin),
     .help = "another site whose pages may call the API"},
    {"allow-credentials", COMMAND_SERVE, &SWITCH, FIELD(allow_credentials),
     .help = "let those pages send cookies too, as htmx's EventSource does"},
    {"scope", COMMAND_TOKEN, &SCOPES, FIELD(scope),
     .help = "read, append, member, own, inspect, put, work or manage, with :PATTERN; revoke; "
             "metrics; admin"},
    {"sub", COMMAND_TOKEN, &TEXT, FIELD(sub),
     .help = "whose token it is; member scopes and revocations need it"},
    {"expires", COMMAND_TOKEN, &DURATION, FIELD(expires_ms), 1, LONGEST_MS, "1ms to 3650d", "1h",
     "how long the token lasts"},
    {0},
};

const size_t flag_count = COUNT_OF(flags) - 1;

bool flag_is_secret(const flag *self)
{
    return self->type == &SECRETS;
}
