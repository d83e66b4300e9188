/* The leases that a body names, and their outputs. */
#pragma once

#include "api/queues/fields.h"
#include "queue/work.h"

enum { DEFAULT_LEASE_MS = 30000 };

/* These add one lease, or an array of them, to a list. That is freed when the request ends. */
bool field_lease(const fields *, size_t field, lease_list *);
bool field_leases(const fields *, size_t field, lease_list *);

/* Fills the `acks` and the `outputs` of an operation from two fields. */
bool field_acks(const fields *, size_t leases_field, size_t outputs_field, queue_work *);
