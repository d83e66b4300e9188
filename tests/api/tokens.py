"""Tokens as a backend would mint them, with a standard library."""

import time

import jwt

SECRET = "the tests' own secret: it guards nothing at all"
OTHER_SECRET = "another secret, every bit as long as the first one"
FAR = 10**10  # no test moves its clock this far


def mint(scope, lifetime=3600, secret=SECRET, algorithm="HS256", **claims):
    claims = {"scope": scope, "exp": int(time.time()) + lifetime, **claims}
    return jwt.encode({k: v for k, v in claims.items() if v is not None}, secret, algorithm)


def claims_of(token, secret=SECRET):
    return jwt.decode(token, secret, algorithms=["HS256"], options={"require": ["exp"]})


def member(stack, sub, **claims):
    """A client that is a member of every board."""
    return stack.api.with_token(mint("member:*", sub=sub, exp=FAR, **claims))


def admin_of(stack):
    return stack.api.with_token(mint("admin", exp=FAR))
