/* JSON Web Keys (RFC 7517). */
#pragma once

#include "base/slice.h"

/* NULL unless `jwk` is a sound RSA, P-256 or Ed25519 key that may verify signatures. */
struct evp_pkey_st *jwk_to_key(slice jwk);
