"""What `tidings work --post` signs, checked by the library of Standard Webhooks."""

import json
import subprocess

from api.commands import tidings
from api.receiver import SECRET, Receiver

VERIFY = """
    const { Webhook } = require("standardwebhooks");
    const [secret, requests] = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
    const verify = ([body, headers]) => {
        try {
            return new Webhook(secret).verify(body, headers);
        } catch (error) {
            return error.message;
        }
    };
    console.log(JSON.stringify(requests.map(verify)));"""


def test_signatures_verify(stack, queue, running, npm_modules):
    values = [{"text": "é 🎉 \0"}, "x" * 200_000, 7]
    stack.api.post(f"/queues/{queue}/items", [{"value": value} for value in values]).expect()
    target = running(Receiver())
    words = ("work", f"{stack.url}/queues/{queue}", "--until-empty", "--jobs=1")
    tidings(*words, "--post", target.url, env={"TIDINGS_WEBHOOK_SECRET": f"\ufeff{SECRET}\r\n"})

    requests = [[each.body.decode(), dict(each.headers)] for each in target.requests]
    requests.append(["8", requests[-1][1]])
    given = json.dumps([SECRET, requests]).encode()
    printed = subprocess.check_output(["node", "-e", VERIFY], input=given, cwd=npm_modules.parent)
    assert json.loads(printed) == [*values, "No matching signature found"]
