#include "config/settings.h"

#include "config/name.h"

static const retention *first_match(const retention_list *rules, slice name)
{
    for (const retention *rule = rules->items; rule < rules->items + rules->count; rule++)
        if (pattern_matches(rule->pattern, name))
            return rule;
    return NULL;
}

retention settings_retention(const settings *self, slice board)
{
    const retention *rule = first_match(&self->retain, board);
    if (!rule)
        return (retention){SLICE("*"), self->ttl_ms, self->max_events};
    return (retention){rule->pattern, rule->ttl_ms,
                       rule->max_events ? rule->max_events : self->max_events};
}

int64_t settings_forget_ms(const settings *self, slice name)
{
    const retention *rule = first_match(&self->forget, name);
    return rule ? rule->ttl_ms : 0;
}

int64_t settings_cache_ms(const settings *self, slice board)
{
    const retention *rule = first_match(&self->cache, board);
    return rule ? rule->ttl_ms : 0;
}
