"""Real servers on loopback, which end with their `with` block."""

import contextlib
import http.client
import json
import re
import subprocess
import sys
import time
from typing import Any, NamedTuple

COMMAND = [sys.executable, "-m", "river_shorttext"]


class Reply(NamedTuple):
    status: int
    body: Any
    headers: Any


class Client:
    def __init__(self, port, headers=()):
        self.port, self.url, self.headers = port, f"http://127.0.0.1:{port}", dict(headers)

    def send(self, method, path, body=None, **headers):
        given = {name.replace("_", "-"): value for name, value in headers.items()}
        headers = {"Content-Type": "application/json"} | self.headers | given
        body = body if body is None or isinstance(body, bytes) else json.dumps(body)
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, 60)) as link:
            link.request(method, path, body, headers)
            response = link.getresponse()
            content = response.read().decode()
        is_json = response.headers["Content-Type"] == "application/json"
        return Reply(response.status, json.loads(content) if is_json else content, response.headers)

    def call(self, method, path, body=None):
        reply = self.send(method, path, body)
        assert reply.status == 200, reply.body
        return reply.body

    def get(self, path):
        return self.call("GET", path)

    def post(self, path, body):
        return self.call("POST", path, body)

    def labelled(self):
        return [json.loads(line) for line in self.get("/export").split("\n")[:-1]]


@contextlib.contextmanager
def serving(path, *options, command=COMMAND):
    arguments = [*command, "serve", "--model", path, "--port", "0", *options]
    with subprocess.Popen(list(map(str, arguments)), stderr=subprocess.PIPE, text=True) as process:
        try:
            said = ""
            while not (found := re.search(r"http://\S+:(\d+)", said)):
                line = process.stderr.readline()
                assert line, said
                said += line
            client = Client(int(found[1]))
            client.process, client.said = process, said
            yield client
            process.terminate()
            process.wait(60)
        finally:
            process.kill()


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
