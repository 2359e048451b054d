"""The jobs of the scale benchmark that go through the `wink` program, and their model."""

import json
import re
from pathlib import Path

from model_server import Server, Turn, chat_stream, sse_reply
from scale_jobs import LINEAR, Group, Job

TOOL_RESULT = re.compile(rb'"role"\s*:\s*"tool"')
# The first of these in a request counts, since a parent's history has its helpers' orders too.
ORDER = re.compile(rb"(Write|Delegate|Fill) (\d+)\.")
LIMITS = "[limits]\nmax_steps = 100_000\n"
CONTRACT = {"verification": {"commands": [{"name": "made", "command": "test -d made"}]}}
VERIFIED = '[verify]\ncontract = "contract.json"\n'


class Call(Turn):
    """A turn of a run that has an order."""

    @property
    def order(self) -> tuple[str, int]:
        verb, number = self.model.split()
        return verb, int(number)

    @property
    def tool(self) -> str:
        return "task" if self.order[0] == "Delegate" else "write_file"

    @property
    def pieces(self) -> list[str]:
        verb, number = self.order
        if self.final:
            return super().pieces
        if verb == "Delegate":
            return [json.dumps({"task": f"Write {self.index}."})]
        name = number if verb == "Write" else self.index
        return [json.dumps({"file_path": f"made/{name}.txt", "content": f"{name}\n"})]


class Model(Server):
    """Follows an order: `Write` the file N, `Fill` N files, or `Delegate` N times."""

    async def answer(self, route: str, body: bytes) -> bytes:
        if route.startswith("GET "):
            return await super().answer(route, body)
        order = ORDER.search(body)
        verb, number = (order[1].decode(), int(order[2])) if order else ("Fill", 0)
        results = len(TOOL_RESULT.findall(body))
        final = results >= (1 if verb == "Write" else number)
        return sse_reply(chat_stream(Call(f"{verb} {number}", results, final, body)))


def agent(template: str, tools: list[str], more: str = "") -> str:
    section = (
        f'key = "task"\ntitle = "Task"\ntemplate = "{template}"\ntools = {json.dumps(tools)}\n'
    )
    return f'ns = "bench"\nkey = "scale"\n[[sections]]\n{section}{more}'


def write(folder: Path, files: dict[str, str]) -> None:
    (folder / "tree").mkdir()
    shared = {
        "writer.toml": agent("Write ${n}.", ["files"], "[params.n]\n"),
        "contract.json": json.dumps(CONTRACT),
    }
    for name, text in (shared | files).items():
        (folder / name).write_text(text)


def stage(name: str, number: object, more: str) -> str:
    return f'[[stages]]\nname = "{name}"\nagent = "writer.toml"\nparams.n = "{number}"\n{more}\n'


def turns(folder: Path, size: int) -> None:
    lines = "".join(f"Say {turn}.\n" for turn in range(size))
    write(folder, {"agent.toml": agent("Talk.", ["files"], LIMITS), "lines": lines})


def chain(folder: Path, size: int) -> None:
    stages = (stage(f"s{n}", n, f'needs = ["s{n - 1}"]' if n else "") for n in range(size))
    write(folder, {"agent.toml": "".join(stages) + LIMITS})


def rounds(folder: Path, size: int) -> None:
    until = f'until = "${{b.round}} == {size}"\nmax_rounds = {size}\nrepeat_from = "a"'
    stages = stage("a", "${a.round}", "") + stage("b", "${b.round}0000", f'needs = ["a"]\n{until}')
    write(folder, {"agent.toml": stages + LIMITS})


def helpers(folder: Path, _: int) -> None:
    write(folder, {"agent.toml": agent("Work.", ["files", "task"], LIMITS)})


def verified(folder: Path, _: int) -> None:
    write(folder, {"agent.toml": agent("Work.", ["files"], LIMITS + VERIFIED)})


def samples(folder: Path, size: int) -> None:
    rows = ({"id": f"s{n}", "input": {"n": str(n)}, "expected": "done"} for n in range(size))
    write(folder, {"samples.jsonl": "".join(json.dumps(row) + "\n" for row in rows)})


START = "agent.toml --id kept --workspace tree $MODEL"
CHAIN = (
    Job("run", "wink run", limit=LINEAR, arguments=f"run {START}"),
    Job("show", "wink show", arguments="show kept"),
    Job("diff", "wink diff", arguments="diff kept"),
    Job("replay", "wink replay", arguments="replay kept"),
    Job("export", "wink export", arguments="export kept"),
    Job("atif", "wink export --format atif", arguments="export kept --format atif"),
    Job("apply", "wink apply", arguments="apply kept"),
    Job("delete", "wink delete", arguments="delete kept"),
)
CHAT = (Job("chat", "wink chat", limit=LINEAR, arguments=f"chat {START} <lines"),)
ROUNDS = (Job("run", "wink run", arguments=f"run {START}"),)
HELPERS = (
    Job("run", "wink run", limit=LINEAR, arguments=f'run {START} --message "Delegate $SIZE."'),
)
ATTEMPTS = (Job("run", "wink run", arguments=f'run {START} --attempts $SIZE --message "Write 1."'),)
HUNKS = (
    Job("run", "wink run", arguments=f'run {START} --message "Fill $SIZE."'),
    Job("prove", "wink prove", arguments="prove kept"),
)
EVAL = (
    Job("eval", "wink eval", arguments="eval writer.toml samples.jsonl --workspace tree $MODEL"),
)
GROUPS = (
    Group("wink-turns", "chat turns", 100, CHAT, turns),
    Group("wink-chain", "chained stages", 100, CHAIN, chain),
    Group("wink-rounds", "rounds of two stages", 100, ROUNDS, rounds),
    Group("wink-helpers", "helpers in turn", 100, HELPERS, helpers),
    Group("wink-attempts", "attempts", 6, ATTEMPTS, verified),
    Group("wink-hunks", "hunks", 10, HUNKS, verified),
    Group("wink-samples", "eval samples", 100, EVAL, samples),
)
