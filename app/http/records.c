#include "http/records.h"

#include "config/limits.h"

static slice take(slice *input, size_t most)
{
    slice taken = slice_head(*input, most);
    *input = (slice){input->data + taken.length, input->length - taken.length};
    return taken;
}

static size_t content_length(const FCGI_Header *header)
{
    return (size_t)header->contentLengthB1 << 8 | header->contentLengthB0;
}

static uint16_t request_id_of(const FCGI_Header *header)
{
    return (uint16_t)(header->requestIdB1 << 8 | header->requestIdB0);
}

/* Management records belong to no request. They are optional, so they are skipped. */
static bool is_management(const record_reader *self)
{
    return request_id_of(&self->header) == FCGI_NULL_REQUEST_ID;
}

static void add_header(buffer *out, uint8_t type, uint16_t request_id, size_t length)
{
    FCGI_Header header = {
        .version = FCGI_VERSION_1,
        .type = type,
        .requestIdB1 = request_id >> 8,
        .requestIdB0 = request_id & 0xFF,
        .contentLengthB1 = length >> 8,
        .contentLengthB0 = length & 0xFF,
    };
    buffer_add(out, (slice){(const char *)&header, sizeof header});
}

static bool begin_record(record_reader *self)
{
    const FCGI_Header *header = &self->header;
    self->content_left = content_length(header);
    self->padding_left = header->paddingLength;
    if (header->version != FCGI_VERSION_1 || is_management(self))
        return header->version == FCGI_VERSION_1;

    if (!self->request_id) {
        self->request_id = request_id_of(header);
        self->expected_type = FCGI_BEGIN_REQUEST;
    }
    if (header->type != self->expected_type || request_id_of(header) != self->request_id)
        return false;
    if (header->type == FCGI_STDIN)
        return true;
    if (self->head.length + sizeof *header + self->content_left > MAX_HEAD_BYTES)
        return false;
    buffer_reserve(&self->head, self->head.length ? 0 : KIB);
    add_header(&self->head, header->type, self->request_id, self->content_left);
    return true;
}

static void keep_content(record_reader *self, slice content)
{
    if (is_management(self))
        return;
    if (self->header.type != FCGI_STDIN) {
        buffer_add(&self->head, content);
        return;
    }
    self->body_bytes += content.length;
    self->discarding |= self->body_bytes > MAX_BODY_BYTES;
    if (self->discarding)
        buffer_free(&self->body);
    else
        buffer_add(&self->body, content);
}

/* Returns whether that was the request's last record. */
static bool end_record(record_reader *self)
{
    bool empty = !content_length(&self->header);
    self->header_bytes = 0;
    if (is_management(self))
        return false;
    if (self->header.type == FCGI_BEGIN_REQUEST)
        self->expected_type = FCGI_PARAMS;
    else if (self->header.type == FCGI_PARAMS && empty)
        self->expected_type = FCGI_STDIN;
    return self->header.type == FCGI_STDIN && empty;
}

records_status records_step(record_reader *self, slice *input)
{
    while (input->length) {
        if (self->header_bytes < sizeof self->header) {
            slice part = take(input, sizeof self->header - self->header_bytes);
            memcpy((char *)&self->header + self->header_bytes, part.data, part.length);
            self->header_bytes += part.length;
            if (self->header_bytes < sizeof self->header)
                break;
            if (!begin_record(self))
                return RECORDS_INVALID;
        }
        slice content = take(input, self->content_left);
        keep_content(self, content);
        self->content_left -= content.length;
        self->padding_left -= take(input, self->padding_left).length;
        if (!self->content_left && !self->padding_left && end_record(self))
            return RECORDS_COMPLETE;
    }
    return RECORDS_INCOMPLETE;
}

void records_reset(record_reader *self)
{
    buffer_free(&self->head);
    buffer_free(&self->body);
    *self = (record_reader){0};
}

/* A length is one byte, or four if the first has its top bit set. */
static bool take_length(slice *pairs, size_t *length)
{
    size_t size = pairs->length && *pairs->data & 0x80 ? 4 : 1;
    slice bytes = take(pairs, size);
    *length = 0;
    for (size_t i = 0; i < bytes.length; i++)
        *length = *length << 8 | (bytes.data[i] & (i ? 0xFF : 0x7F));
    return bytes.length == size;
}

bool records_params_are_whole(slice head)
{
    static buffer joined;
    joined.length = 0;
    while (head.length) {
        const FCGI_Header *header = (const FCGI_Header *)take(&head, sizeof *header).data;
        slice content = take(&head, content_length(header));
        buffer_add(&joined, header->type == FCGI_PARAMS ? content : NO_SLICE);
    }
    size_t name, value;
    for (slice pairs = buffer_slice(&joined); pairs.length;)
        if (!take_length(&pairs, &name) || !take_length(&pairs, &value) ||
            take(&pairs, name + value).length < name + value)
            return false;
    return true;
}

void records_add_output(buffer *out, uint16_t request_id, slice first, slice second)
{
    while (first.length || second.length) {
        slice from_first = first.length ? take(&first, FCGI_MAX_LENGTH) : NO_SLICE;
        slice from_second =
            second.length ? take(&second, FCGI_MAX_LENGTH - from_first.length) : NO_SLICE;
        add_header(out, FCGI_STDOUT, request_id, from_first.length + from_second.length);
        buffer_add(out, from_first);
        buffer_add(out, from_second);
    }
}

void records_add_end(buffer *out, uint16_t request_id)
{
    FCGI_EndRequestBody body = {.protocolStatus = FCGI_REQUEST_COMPLETE};
    add_header(out, FCGI_STDOUT, request_id, 0);
    add_header(out, FCGI_END_REQUEST, request_id, sizeof body);
    buffer_add(out, (slice){(const char *)&body, sizeof body});
}

void records_add_farewell(buffer *out, uint16_t request_id)
{
    add_header(out, FCGI_STDERR, request_id, 0);
}
