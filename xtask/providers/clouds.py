"""Holds wink's request to each provider against that of the official SDK.

Both get the same variables and nothing else, and talk only to a recorder on loopback. As a
server, that shows the path, the credential and the body. As a proxy, it shows the host that each
would have reached. The argument is the `wink` binary.
"""

import json
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

Variables = dict[str, str]

AGENT = """ns = "wink"
key = "clouds"
sections = [{ key = "task", title = "Task", template = "Hello." }]
[settings.retries]
attempts = 1
"""
SDK = """
import os, anthropic, openai
from openai.providers import bedrock, vertex
env = os.environ
client = ({client}).with_options(max_retries=0)
if isinstance(client, openai.OpenAI) and {is_chat}:
    client.chat.completions.create(model={model!r}, messages=[], stream=True)
elif isinstance(client, openai.OpenAI):
    client.responses.create(model={model!r}, input=[], stream=True)
else:
    client.messages.create(model={model!r}, messages=[], max_tokens=1, stream=True)
"""
HEADERS = ["authorization", "x-api-key", "api-key", "anthropic-version", "x-amz-security-token"]
HEADERS += ["openai-organization", "openai-project", "x-team", "content-type"]
FIELDS = ["model", "anthropic_version", "stream"]
SECRET = "dummy-secret"
AWS = {"AWS_REGION": "eu-west-1", "AWS_BEARER_TOKEN_BEDROCK": "dummy-key"}
ROLE = {"AWS_REGION": "eu-west-1", "AWS_ACCESS_KEY_ID": "AKID", "AWS_SECRET_ACCESS_KEY": SECRET}
ROLE["AWS_SESSION_TOKEN"] = "dummy-session"
GOOGLE = {"GOOGLE_OAUTH_ACCESS_TOKEN": "dummy-token", "GOOGLE_CLOUD_PROJECT": "p1"}
CLAUDE = GOOGLE | {"ANTHROPIC_VERTEX_PROJECT_ID": "p2"}
MANTLE = ("ANTHROPIC_BEDROCK_MANTLE_BASE_URL", "/anthropic")
MANTLE_OPENAI = ("AWS_BEDROCK_BASE_URL", "/openai/v1")
ON_VERTEX = "anthropic.AnthropicVertex(access_token='dummy-token')"


@dataclass(frozen=True)
class Case:
    model: str
    # An expression that makes the SDK's client.
    client: str
    variables: Variables
    # The variable that names another server, and the path to give it.
    server: tuple[str, str]
    # Whether the SDK works out its host from the variables.
    knows_host: bool = True
    # The headers in which wink differs on purpose.
    differs: tuple[str, ...] = ()
    is_chat: bool = False


CASES = [
    Case(
        "openai:gpt-6.2-sol",
        "openai.OpenAI()",
        {"OPENAI_API_KEY": "dummy-key", "OPENAI_ORG_ID": "org-1", "OPENAI_PROJECT_ID": "proj-1"},
        ("OPENAI_BASE_URL", "/v1"),
    ),
    # wink asks for the earlier version, which the servers that copy this protocol know too.
    Case(
        "anthropic:claude-sonnet-5-5",
        "anthropic.Anthropic()",
        {"ANTHROPIC_AUTH_TOKEN": "dummy-token", "ANTHROPIC_CUSTOM_HEADERS": "X-Team: blue"},
        ("ANTHROPIC_BASE_URL", ""),
        differs=("anthropic-version",),
    ),
    Case("bedrock:anthropic.claude-sonnet-5-5", "anthropic.AnthropicBedrockMantle()", AWS, MANTLE),
    Case("bedrock:anthropic.claude-opus-5-5", "anthropic.AnthropicBedrockMantle()", ROLE, MANTLE),
    Case("bedrock:openai.gpt-6.2-sol", "openai.OpenAI(provider=bedrock())", AWS, MANTLE_OPENAI),
    Case("bedrock:openai.gpt-6.1-terra", "openai.OpenAI(provider=bedrock())", ROLE, MANTLE_OPENAI),
    *(
        Case(
            "vertex:claude-haiku-4-5@20251001",
            ON_VERTEX,
            CLAUDE | {"CLOUD_ML_REGION": region},
            ("ANTHROPIC_VERTEX_BASE_URL", "/v1"),
        )
        for region in ("global", "eu", "us-east5")
    ),
    Case(
        "vertex:gpt-6.2-sol",
        "openai.OpenAI(provider=vertex(token_provider=lambda: 'dummy-token', base_url=env.get("
        "'GOOGLE_VERTEX_BASE_URL') and env['GOOGLE_VERTEX_BASE_URL'] + '/projects/p1/locations/"
        "us-east5/publishers/openai/v1'))",
        GOOGLE | {"GOOGLE_CLOUD_LOCATION": "us-east5"},
        ("GOOGLE_VERTEX_BASE_URL", "/v1"),
    ),
    # For these two, Google documents OpenAI's SDK with a base URL.
    Case(
        "vertex:google/gemini-3.8-flash",
        "openai.OpenAI(api_key='dummy-token', base_url=env['GOOGLE_VERTEX_BASE_URL']"
        " + '/v1/projects/p1/locations/global/endpoints/openapi')",
        GOOGLE,
        ("GOOGLE_VERTEX_BASE_URL", ""),
        knows_host=False,
        is_chat=True,
    ),
    Case(
        "gemini:gemini-3.8-flash",
        "openai.OpenAI(api_key='dummy-key', base_url=env['GOOGLE_GEMINI_BASE_URL']"
        " + '/v1beta/openai/')",
        {"GEMINI_API_KEY": "dummy-key"},
        ("GOOGLE_GEMINI_BASE_URL", ""),
        knows_host=False,
        is_chat=True,
    ),
    Case(
        "azure:claude-sonnet-5-5",
        "anthropic.AnthropicFoundry(base_url=env.get('ANTHROPIC_FOUNDRY_BASE_URL'))",
        {"ANTHROPIC_FOUNDRY_API_KEY": "dummy-key", "ANTHROPIC_FOUNDRY_RESOURCE": "shop"},
        ("ANTHROPIC_FOUNDRY_BASE_URL", "/anthropic"),
    ),
    *(
        Case(
            "azure:my-deployment",
            "openai.AzureOpenAI(base_url=env['AZURE_OPENAI_ENDPOINT'] + '/openai/v1',"
            " api_version='v1')",
            {variable: "dummy-key"},
            ("AZURE_OPENAI_ENDPOINT", ""),
            knows_host=False,
        )
        for variable in ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN")
    ),
]


class Recorder(BaseHTTPRequestHandler):
    seen: list[dict[str, Any]] = []  # noqa: RUF012 (the server makes a handler for each request)

    def do_CONNECT(self) -> None:
        self.seen.append({"host": self.path})
        self.send_error(403)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        headers = {name: self.headers[name] for name in HEADERS}
        if (headers["authorization"] or "").startswith("AWS4"):
            headers["authorization"] = self.verified(body)
        fields = {name: json.loads(body).get(name) for name in FIELDS}
        # Azure's v1 API takes a version, and needs none.
        self.seen.append({"path": self.path.removesuffix("?api-version=v1")} | headers | fields)
        self.send_error(400)

    def verified(self, body: bytes) -> str:
        """The scope of a SigV4 signature, and whether botocore makes the same one."""
        pattern = r"Credential=(\w+)/\d+/([\w-]+)/([\w-]+)/.*SignedHeaders=(\S+), Signature=(\w+)"
        found = re.search(pattern, self.headers["authorization"])
        if not found:
            return str(self.headers["authorization"])
        key, region, service, names, signature = found.groups()
        signed = {name: self.headers[name] for name in names.split(";")}
        request = AWSRequest("POST", f"http://{self.headers['host']}{self.path}", signed, body)
        request.context["timestamp"] = self.headers["x-amz-date"]
        signer = SigV4Auth(Credentials(key, SECRET), service, region)
        text = signer.string_to_sign(request, signer.canonical_request(request))
        return f"{key} {region} {service} {signer.signature(text, request) == signature}"

    def log_message(self, *_: object) -> None:
        pass


def sent(command: list[str], variables: Variables, home: Path) -> dict[str, Any]:
    """The one request that `command` makes."""
    Recorder.seen.clear()
    bare = {"HOME": str(home), "AWS_EC2_METADATA_DISABLED": "true"}
    done = subprocess.run(command, env=bare | variables, cwd=home, capture_output=True, check=False)
    if len(Recorder.seen) != 1:
        sys.exit(f"{command[0]} made {len(Recorder.seen)} requests: {done.stderr.decode()}")
    return Recorder.seen[0]


def differences(case: Case, wink: str, url: str, home: Path) -> Iterator[str]:
    model = case.model.partition(":")[2]
    sdk = [sys.executable, "-c", SDK.format(client=case.client, model=model, is_chat=case.is_chat)]
    ours = [wink, "run", "agent.toml", "--store", "memory", "--model", case.model]
    variable, path = case.server
    routes = [{variable: url + path}, *([{"HTTPS_PROXY": url}] if case.knows_host else [])]
    for route in routes:
        theirs, own = (sent(command, case.variables | route, home) for command in (sdk, ours))
        for name, value in theirs.items():
            if own[name] != value and name not in case.differs:
                yield f"{case.model}: {name} is {own[name]!r}, and the SDK's is {value!r}"


def main() -> int:
    server = HTTPServer(("127.0.0.1", 0), Recorder)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    wink = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "agent.toml").write_text(AGENT, encoding="utf-8")
        found = [it for case in CASES for it in differences(case, wink, url, Path(folder))]
    print("\n".join(found) or f"clouds: {len(CASES)} requests are as the SDKs send them")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
