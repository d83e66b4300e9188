"""The Redis user with the least rights, exactly as the manual gives it."""

import re

from .process import ROOT

PASSWORD = "least-privilege"


def acl_rules():
    manual = (ROOT / "app/docs/access.md").read_text()
    (rules,) = re.findall(r"^ACL SETUSER tidings (.*)$", manual, re.MULTILINE)
    return rules.replace(">PASSWORD", f">{PASSWORD}").split()


def as_least_privileged(redis, *more_rules):
    """Makes that user on a running Redis or Cluster, and returns the URL that logs in as it."""
    for node in getattr(redis, "nodes", [redis]):
        node.client.execute_command("ACL SETUSER", "tidings", "reset", *acl_rules(), *more_rules)
    return redis.url.replace("://", f"://tidings:{PASSWORD}@")


def refusals(redis):
    """What Redis has refused to any user, even inside a script that carried on."""
    nodes = getattr(redis, "nodes", [redis])
    return {entry["object"] for node in nodes for entry in node.client.acl_log()}
