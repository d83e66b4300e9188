#include "redis/names.h"

void naming_add_before_name(const redis_naming *self, const char *kind, buffer *out)
{
    buffer_add(out, buffer_slice(&self->prefix));
    buffer_add(out, self->has_hash_tags ? SLICE(":{") : SLICE(":"));
    buffer_add_text(out, kind);
    buffer_add_char(out, '-');
}

void naming_add_after_name(const redis_naming *self, buffer *out)
{
    if (self->has_hash_tags)
        buffer_add_char(out, '}');
}

void naming_add_stem(const redis_naming *self, redis_subject subject, buffer *out)
{
    naming_add_before_name(self, subject.kind, out);
    buffer_add(out, slice_split(&subject.name, '~'));
    naming_add_after_name(self, out);
    if (subject.name.data) {
        buffer_add_char(out, '~');
        buffer_add(out, subject.name);
    }
}
