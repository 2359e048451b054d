"""An MCP server that misbehaves on request, over stdio or, with `--http`, on a loopback port.

It follows `script.json` in its working folder, and appends what it is sent to `seen.jsonl`.
A script may have:

- `pages`: the results of `tools/list`, each found by its index as the cursor;
- `arguments`: those of a call that has none;
- `stderr`: text to write at the start;
- `start`: `exit` or `hang`, in place of the handshake;
- `stubborn`: start a child, and outlive both the end of input and SIGTERM;
- `events`: answer over HTTP with a stream of events, and not plain JSON;
- `stateless`: speak only version 2026-07-28, which has no `initialize`;
- `redirect`, `token`: where HTTP requests are sent on to, and the token that they need.

A call does what its arguments say: `result`, `error`, `bytes`, `env`, `exit` or `hang`.
With `power`, its structured result holds that power of 7. `status` gets an error page.
With `rounds`, it must be sent again so often with its state. `cut` gives half a character.
"""

import json
import os
import signal
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

SCRIPT: Json = json.loads(Path("script.json").read_text())
PAGES = SCRIPT.get("pages", [{"tools": [{"name": "do", "inputSchema": {}}]}])


def record(entry: Json) -> None:
    with Path("seen.jsonl").open("a") as seen:
        seen.write(json.dumps(entry) + "\n")


def call(arguments: Json) -> Json | None:
    if "exit" in arguments:
        print(arguments["exit"], file=sys.stderr, flush=True)
        os._exit(3)
    if "hang" in arguments:
        return None
    if "error" in arguments:
        return {"error": {"code": -32602, "message": arguments["error"]}}
    if "result" in arguments:
        return {"result": arguments["result"]}
    if "power" in arguments:
        data = {"n": 7 ** arguments["power"], "inputSchema": None}
        return {"result": {"content": [], "structuredContent": data}}
    text = "x" * arguments.get("bytes", 0) or "done"
    if "cut" in arguments:
        text = "half \ud83d"
    if "env" in arguments:
        text = json.dumps(dict(os.environ))
    return {"result": {"content": [{"type": "text", "text": text}]}}


def stateless(method: str, params: Json) -> Json:
    if (
        params.get("_meta", {}).get("io.modelcontextprotocol/protocolVersion")
        != "2026-07-28"
    ):
        versions = {
            "supported": ["2026-07-28"],
            "requested": params.get("protocolVersion"),
        }
        return {
            "error": {
                "code": -32022,
                "message": "Unsupported version",
                "data": versions,
            }
        }
    complete = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
    done = int(params.get("requestState", 0))
    if method == "server/discover":
        about = {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
        return {"result": complete | about}
    if method == "tools/list":
        return {"result": complete | PAGES[0]}
    if done < params["arguments"].get("rounds", 0):
        return {
            "result": {"resultType": "input_required", "requestState": str(done + 1)}
        }
    return {"result": complete | (call(params["arguments"]) or {})["result"]}


def answer(message: Json) -> Json | None:
    """The reply to `message`, if it gets one."""
    params = message.get("params") or {}
    body: Json | None = None
    match message.get("method"):
        case method if SCRIPT.get("stateless") and "id" in message:
            body = stateless(str(method), params)
        case "initialize" if SCRIPT.get("start") == "exit":
            os._exit(3)
        case "initialize" if SCRIPT.get("start") != "hang":
            server = {"name": "scripted", "version": "1"}
            about = {"capabilities": {"tools": {}}, "serverInfo": server}
            body = {"result": {"protocolVersion": "2025-06-18", **about}}
        case "tools/list":
            body = {"result": PAGES[int(params.get("cursor", 0))]}
        case "tools/call":
            body = call(params.get("arguments") or SCRIPT.get("arguments", {}))
        case "ping":
            body = {"result": {}}
    return body and {"jsonrpc": "2.0", "id": message["id"], **body}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))
        record({**message, "headers": {k.lower(): v for k, v in self.headers.items()}})
        given = self.headers["authorization"]
        if "redirect" in SCRIPT:
            self.reply(307, "", location=SCRIPT["redirect"])
        elif "token" in SCRIPT and given != f"Bearer {SCRIPT['token']}":
            self.reply(401, f"{given} is not valid")
        elif status := message.get("params", {}).get("arguments", {}).get("status"):
            self.reply(status, f"No {self.path}", **{"content-type": "text/html"})
        elif reply := answer(message):
            if SCRIPT.get("events"):
                kind = {"content-type": "text/event-stream"}
                self.reply(200, f"data: {json.dumps(reply)}\n\n", **kind)
            else:
                is_refusal = SCRIPT.get("stateless") and "error" in reply
                self.reply(400 if is_refusal else 200, json.dumps(reply))
        elif "id" in message:
            time.sleep(600)
        else:
            self.reply(202, "")

    def reply(self, status: int, body: str, **headers: str) -> None:
        self.send_response_only(status)
        content = {"content-type": "application/json", "content-length": len(body)}
        for name, value in {**content, **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())


def main() -> None:
    record({"pid": os.getpid()})
    if "--http" in sys.argv:
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        print(server.server_port, flush=True)
        server.serve_forever()
    print(SCRIPT.get("stderr", ""), file=sys.stderr, flush=True)
    print("A banner, where only messages belong.", flush=True)
    if SCRIPT.get("stubborn"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        record({"pid": subprocess.Popen(["sleep", "600"]).pid})
    for line in sys.stdin:
        message = json.loads(line)
        record(message)
        if reply := answer(message):
            print(json.dumps(reply), flush=True)
    if SCRIPT.get("stubborn"):
        time.sleep(600)


if __name__ == "__main__":
    main()
