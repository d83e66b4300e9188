"""All keys of a Redis or a Cluster, as JSON. In a text, each character stands for one byte."""

import redis
from redis.crc import key_slot


def exact_client(node):
    return redis.Redis("127.0.0.1", node.port, encoding="latin-1", decode_responses=True)


def nodes_of(server):
    return getattr(server, "nodes", [server])


def exact_score(text):
    score = float(text)
    return int(score) if score.is_integer() else score


READERS = {
    "string": lambda client, key: client.get(key),
    "list": lambda client, key: client.lrange(key, 0, -1),
    "hash": lambda client, key: dict(sorted(client.hgetall(key).items())),
    "zset": lambda client, key: dict(
        client.zrange(key, 0, -1, withscores=True, score_cast_func=exact_score)
    ),
}
WRITERS = {
    "string": lambda client, key, content: client.set(key, content),
    "list": lambda client, key, content: client.rpush(key, *content),
    "hash": lambda client, key, content: client.hset(key, mapping=content),
    "zset": lambda client, key, content: client.zadd(key, content),
}


def describe(client, key):
    kind, ttl_ms = client.type(key), client.pttl(key)
    content = READERS[kind](client, key)
    return {"type": kind, "ttlMs": ttl_ms if ttl_ms >= 0 else None, "content": content}


def take(server):
    keys = {}
    for node in nodes_of(server):
        with exact_client(node) as client:
            keys |= {key: describe(client, key) for key in client.scan_iter()}
    return dict(sorted(keys.items()))


def keys_for(server, node, keys):
    if node is server:
        return keys
    slots = server.tell(node, "slots")
    own = [range(first, last + 1) for first, last, at, *_ in slots if at[1] == node.url_port]
    return [key for key in keys if any(key_slot(key.encode()) in span for span in own)]


def restore(server, keys, taken_ms):
    """Replaces all that the server holds. Times to live count from `taken_ms`."""
    for node in nodes_of(server):
        with exact_client(node) as client, client.pipeline(transaction=False) as batch:
            batch.flushall()
            for key in keys_for(server, node, keys):
                WRITERS[keys[key]["type"]](batch, key, keys[key]["content"])
                if keys[key]["ttlMs"] is not None:
                    batch.pexpireat(key, taken_ms + keys[key]["ttlMs"])
            batch.execute()
