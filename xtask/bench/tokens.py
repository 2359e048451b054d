"""Count the input tokens of one scripted fix, by wink and by vendors' programs on their own.

Each program has its own default prompt and tools, a new home folder and a dummy key. Run this where
only the loopback can be reached. The arguments are the `wink` program, the folder of the vendors'
programs and that of the package js-tiktoken. It fails unless each of wink's fixes takes under half
of the tokens of the leanest vendor's.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from fix import RUN_ID, Call, Fixer, Request, wink_calls, wink_env, wink_flags
from measure import execute, prepare_process
from model_server import compact
from projects import DOWNLOADS, QUICK, Checkout, checkout
from worker import head, row, served

MAX_SHARE = 0.5
TIMEOUT_S = 300
COUNT = """
const encoding = require(process.argv[1]).getEncoding("o200k_base");
const texts = JSON.parse(require("fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(texts.map((text) => encoding.encode(text, [], []).length)));
"""
# The members of a request that a model reads, and those within them that it does not.
READ = ("system", "instructions", "tools", "text", "messages", "input")
UNREAD = ("type", "id", "call_id", "tool_call_id", "tool_use_id", "status", "cache_control")
SCHEMAS = ("parameters", "input_schema", "schema")


def texts(value: Any) -> Iterator[str]:  # noqa: ANN401
    """What a model reads of `value`: its strings, and its schemas and arguments as compact JSON."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from texts(item)
    # The provider shows a deferred tool only once the model has searched for it.
    elif isinstance(value, dict) and not value.get("defer_loading"):
        for key, item in value.items():
            if key in (*SCHEMAS, "input") and isinstance(item, dict):
                yield compact(item)
            elif key not in UNREAD:
                yield from texts(item)


def text_of(request: Request) -> str:
    return "\n".join(texts([request.json.get(key) for key in READ]))


@dataclass(frozen=True)
class Start:
    command: list[str]
    env: dict[str, str]


def wink_cast(wink: str, it: Checkout, url: str, _home: Path) -> Start:
    return Start([wink, "cast", it.project.task, "--yes", *wink_flags(url)], wink_env(it))


def wink_run(wink: str, it: Checkout, url: str, _home: Path) -> Start:
    it.run(wink, "init")
    task = ("--param", f"task={it.project.task}")
    return Start([wink, "run", "agent.toml", *task, *wink_flags(url)], wink_env(it))


def claude(programs: Path, it: Checkout, url: str, home: Path) -> Start:
    env = {
        "ANTHROPIC_BASE_URL": url.removesuffix("/v1"),
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        # Its default with Anthropic's own server, which spares it most tools' definitions.
        "ENABLE_TOOL_SEARCH": "true",
    }
    command = [str(programs / "claude"), "--print", it.project.task, "--allowedTools=Bash,Edit"]
    return Start(command, it.env(home) | env)


def claude_calls(it: Checkout) -> list[Call]:
    project = it.project
    test: Call = ("Bash", {"command": project.test})
    edit = {"file_path": str(it.file), "old_string": project.wrong, "new_string": project.right}
    search = {"command": f"rg -n {project.pattern} {project.folder}"}
    return [test, ("Bash", search), ("Read", {"file_path": str(it.file)}), ("Edit", edit), test]


def codex(programs: Path, model: list[str], it: Checkout, url: str, home: Path) -> Start:
    provider = f'name="bench",base_url="{url}",wire_api="responses",env_key="BENCH_KEY"'
    settings = [
        'model_provider="bench"',
        f"model_providers.bench={{{provider}}}",
        "analytics.enabled=false",
        "check_for_update_on_startup=false",
        # A login shell would drop the virtual environment from PATH.
        "allow_login_shell=false",
    ]
    command = [str(programs / "codex"), "exec", "--sandbox=workspace-write", *model]
    command += [f"--config={setting}" for setting in settings]
    return Start([*command, it.project.task], it.env(home) | {"BENCH_KEY": "dummy"})


def codex_calls(it: Checkout) -> list[Call]:
    project = it.project
    lines = (project.test, f"rg -n {project.pattern} {project.folder}", f"cat {project.path}")
    test, search, read = (("exec_command", {"cmd": line}) for line in lines)
    change = f"*** Update File: {project.path}\n@@\n-{project.wrong}\n+{project.right}"
    return [test, search, read, ("apply_patch", f"*** Begin Patch\n{change}\n*** End Patch"), test]


def in_code(calls: list[Call]) -> list[Call]:
    """Codex's newer models call its tools from JavaScript."""
    outputs = {"exec_command": ".output", "apply_patch": ""}
    return [
        ("exec", f"text((await tools.{name}({json.dumps(given)})){outputs[name]})")
        for name, given in calls
    ]


def opencode(programs: Path, model: str, it: Checkout, url: str, home: Path) -> Start:
    options = {"baseURL": url, "apiKey": "dummy"}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {model: {}}}
    config = {"enabled_providers": ["bench"], "provider": {"bench": provider}}
    flags = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    env = {f"OPENCODE_DISABLE_{flag}": "1" for flag in flags}
    env |= {"OPENCODE_CONFIG_CONTENT": compact(config), "npm_config_offline": "true"}
    command = [str(programs / "opencode"), "run", f"--model=bench/{model}", it.project.task]
    return Start(command, it.env(home) | env | {"PWD": str(it.root)})


def opencode_calls(it: Checkout) -> list[Call]:
    project = it.project
    test: Call = ("bash", {"command": project.test, "description": "Run the tests"})
    edit = {"filePath": str(it.file), "oldString": project.wrong, "newString": project.right}
    search = {"pattern": project.pattern, "path": project.folder}
    return [test, ("grep", search), ("read", {"filePath": str(it.file)}), ("edit", edit), test]


@dataclass(frozen=True)
class Program:
    name: str
    start: Callable[[Checkout, str, Path], Start]
    calls: list[Call]

    def fix(self, it: Checkout) -> list[Request]:
        it.reset()
        model = Fixer(self.calls)
        # Codex refuses a home below the system's temporary folder.
        with tempfile.TemporaryDirectory(dir=DOWNLOADS) as home, served(model) as url:
            start = self.start(it, url, Path(home))
            execute(start.command, start.env, it.root.parent, TIMEOUT_S, cwd=it.root)
        model.check(it.project, self.name)
        if self.is_wink:
            it.run(start.command[0], "apply", RUN_ID, "--quiet")
        it.check_fixed(self.name)
        return model.requests

    @property
    def is_wink(self) -> bool:
        return self.name.startswith("wink")


def all_programs(wink: str, folder: Path, it: Checkout) -> list[Program]:
    return [
        Program("wink cast", partial(wink_cast, wink), wink_calls(it.project)),
        Program("wink run, the starter", partial(wink_run, wink), wink_calls(it.project)),
        Program("Claude Code", partial(claude, folder), claude_calls(it)),
        Program("Codex", partial(codex, folder, []), in_code(codex_calls(it))),
        Program("Codex on gpt-5.5", partial(codex, folder, ["--model=gpt-5.5"]), codex_calls(it)),
        # Its prompt depends on the model's name. That for Claude is shorter than the default.
        Program("OpenCode", partial(opencode, folder, "claude-sonnet-5-5"), opencode_calls(it)),
    ]


@dataclass(frozen=True)
class Size:
    requests: int
    tokens: int
    bytes: int

    @classmethod
    def of(cls, requests: list[Request], tokenizer: Path) -> "Size":
        given = json.dumps([text_of(request) for request in requests])
        counts = subprocess.check_output(["node", "-e", COUNT, tokenizer], input=given, text=True)
        return cls(len(requests), sum(json.loads(counts)), sum(len(it.body) for it in requests))

    def __str__(self) -> str:
        return f"{self.tokens:,} ({self.bytes / 1000:.1f} KB)" if self.requests else ""


def main() -> int:
    wink, folder, tokenizer = (Path(argument).resolve() for argument in sys.argv[1:])
    prepare_process()
    with checkout(QUICK) as it:
        fixes = [(program, program.fix(it)) for program in all_programs(str(wink), folder, it)]
    sizes = []
    for program, requests in fixes:
        steps = [request for request in requests if not request.is_side]
        sides = [request for request in requests if request.is_side]
        # wink's draft is part of its fix. A vendor's title is not, though its user pays for it.
        parts = (steps[:1], sides, requests if program.is_wink else steps)
        first, side, whole = (Size.of(part, tokenizer) for part in parts)
        sizes.append((program, first, side, whole))
    leanest = min(whole.tokens for program, _, _, whole in sizes if not program.is_wink)
    head(["Program"], ["Requests", "First step", "Side requests", "Whole fix", "× leanest vendor"])
    for program, first, side, whole in sizes:
        cells = map(str, (whole.requests, first, side, whole))
        row(program.name, *cells, f"{whole.tokens / leanest:.2f}")
    print("\nSide requests count towards the whole fix for wink, and not for the vendors.")
    most = max(whole.tokens for program, _, _, whole in sizes if program.is_wink)
    return int(most >= MAX_SHARE * leanest)


if __name__ == "__main__":
    sys.exit(main())
