"""Holds `wink optimize` against the `gepa` package, on the same scripted tasks and seeds.

In each task a sample passes if the prompt has the rule for its topic. A scripted reflector
reads the examples that it is shown, and usually adds the rules that they lack. Both optimizers
get the same model, reflector, split and limit on runs. Ours counts its held-out runs against
that limit, so as many are set aside for gepa, and added to its count.
"""

import json
import random
import re
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import mean
from typing import Any

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch, ProposalFn

Json = dict[str, Any]
Prompt = dict[str, str]

SEEDS = range(40)
# The samples of a dataset, and the limit on runs.
SIZES = [(30, 120), (90, 300)]


@dataclass(frozen=True)
class Task:
    name: str
    topics: int = 8
    # A topic's rule works only in its own section.
    sections: int = 1
    # The share of answers that are wrong whatever the prompt says.
    noise: float = 0.0
    # The chance that a proposal loses a rule, or has one that breaks another topic.
    harm: float = 0.1


TASKS = [
    Task("rules"),
    Task("three sections", sections=3),
    Task("noisy model", noise=0.15),
    Task("careless reflector", harm=0.5),
]


@dataclass
class World:
    """One task under one seed. Its answers follow from what is asked, and how often."""

    task: Task
    seed: int
    asked: Counter[str] = field(default_factory=Counter)

    def chance(self, *key: object) -> random.Random:
        return random.Random(repr((self.task.name, self.seed, key)))

    def original(self) -> Prompt:
        return {f"s{at}": f"Part s{at}:" for at in range(self.task.sections)}

    def topic(self, case: int) -> int:
        topics = range(self.task.topics)
        weights = [1 / (topic + 2) for topic in topics]
        return self.chance("topic", case).choices(topics, weights)[0]

    def passes(self, text: str, case: int) -> bool:
        parts = dict(re.findall(r"Part (s\d):(.*)", text))
        topic = self.topic(case)
        knows = f"rule{topic}" in parts[f"s{topic % self.task.sections}"].split()
        is_misled = f"myth{topic}" in text.split()
        slips = self.chance("noise", sorted(parts.items()), case).random() < self.task.noise
        return knows and not is_misled and not slips

    def reflect(self, request: str) -> str:
        found = re.search(r"```\nPart (s\d):(.*)\n```", request)
        assert found, request
        section, words = found[1], set(found[2].split())
        shown = re.findall(r"case-(\d+).*?(passed|failed)", request, re.DOTALL)
        key = repr((section, sorted(words), sorted(shown)))
        self.asked[key] += 1
        chance = self.chance("reflect", key, self.asked[key])
        for topic in sorted({self.topic(int(case)) for case, mark in shown if mark == "failed"}):
            if chance.random() < 0.7:
                words = words - {f"myth{topic}"} | {f"rule{topic}"}
        if chance.random() < self.task.harm:
            other = chance.randrange(self.task.topics)
            words = words - {f"rule{other}"} if chance.random() < 0.5 else words | {f"myth{other}"}
        return "```\n" + " ".join([f"Part {section}:", *sorted(words)]) + "\n```"


@dataclass(frozen=True)
class Result:
    held_out: float
    runs: int


def serve(world: World) -> ThreadingHTTPServer:
    """The world's two models, `task` and `reflector`, over Chat Completions on loopback."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            text = "\n".join(message["content"] for message in body["messages"])
            if body["model"] == "reflector":
                reply = world.reflect(text)
            else:
                case = int(re.findall(r"case-(\d+)", text)[0])
                reply = "right" if world.passes(text, case) else "wrong"
            choice = {"index": 0, "delta": {"content": reply}, "finish_reason": "stop"}
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            event = json.dumps({"choices": [choice]})
            self.wfile.write(f"data: {event}\n\ndata: [DONE]\n\n".encode())

        def log_message(self, *_: object) -> None:
            pass

    ThreadingHTTPServer.request_queue_size = 64
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    return server


def run_wink(wink: str, world: World, samples: int, max_runs: int) -> Json:
    agent = 'ns = "bench"\nkey = "rules"\nmessage = "${case}"\n[params.case]\n'
    for key, text in world.original().items():
        agent += f'[[sections]]\nkey = "{key}"\ntitle = "Rules"\ntemplate = "{text}"\n'
    rows = "".join(f"{case},case-{case},right\n" for case in range(samples))
    with tempfile.TemporaryDirectory() as folder, serve(world) as server:
        Path(folder, "agent.toml").write_text(agent)
        Path(folder, "cases.csv").write_text(f"id,case,expected\n{rows}")
        flags = (
            f"--into best --max-runs {max_runs} --seed {world.seed} --store memory --json --quiet "
            "--model chat:task --reflect-model chat:reflector "
            f"--base-url http://127.0.0.1:{server.server_port}/v1"
        )
        command = [wink, "optimize", "agent.toml", "cases.csv", *flags.split()]
        done = subprocess.run(command, cwd=folder, env={}, stdout=subprocess.PIPE, check=True)
        server.shutdown()
    report: Json = json.loads(done.stdout)
    return report


@dataclass
class Adapter:
    """The world as gepa sees it."""

    world: World
    runs: int = 0
    propose_new_texts: ProposalFn | None = None

    def evaluate(
        self, batch: list[int], candidate: Prompt, capture_traces: bool = False
    ) -> EvaluationBatch[int, bool]:
        self.runs += len(batch)
        passed = [self.world.passes("\n".join(candidate.values()), case) for case in batch]
        return EvaluationBatch(passed, list(map(float, passed)), batch if capture_traces else None)

    def make_reflective_dataset(
        self,
        candidate: Prompt,
        eval_batch: EvaluationBatch[int, bool],
        components_to_update: list[str],
    ) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        examples = [
            {"Input": f"case-{case}", "Feedback": "passed" if passed else "failed"}
            for case, passed in zip(eval_batch.trajectories or [], eval_batch.outputs, strict=True)
        ]
        return dict.fromkeys(components_to_update, examples)


@dataclass
class Cases:
    """Gives gepa each case under its own number. A plain list would number the training and the
    validation cases alike, and gepa's cache would then take one for the other."""

    cases: list[str]

    def all_ids(self) -> Sequence[int]:
        return [int(case) for case in self.cases]

    def fetch(self, ids: Sequence[int]) -> list[int]:
        return list(ids)

    def __len__(self) -> int:
        return len(self.cases)


class Silent:
    def log(self, message: str) -> None:
        pass


def run_gepa(world: World, ours: Json, caches: bool) -> Result:
    """Runs gepa on the split and the limit of our report."""
    adapter = Adapter(world)
    held_out = [int(case) for case in ours["held_out"]["ids"]]
    best = optimize(
        seed_candidate=world.original(),
        trainset=Cases(ours["training"]),
        valset=Cases(ours["validation"]),
        adapter=adapter,
        reflection_lm=lambda prompt: world.reflect(str(prompt)),
        max_metric_calls=ours["max_runs"] - 2 * len(held_out),
        cache_evaluation=caches,
        logger=Silent(),
        seed=world.seed,
    ).best_candidate
    assert isinstance(best, dict)
    adapter.evaluate(held_out, world.original())
    return Result(mean(adapter.evaluate(held_out, best).scores), adapter.runs)


def main() -> int:
    (wink,) = (str(Path(argument).resolve()) for argument in sys.argv[1:])
    print(f"Held-out pass rate and runs, as means over {len(SEEDS)} seeds.\n")
    print("| Task | Samples | Limit | wink | gepa | gepa, caching | wink ahead, level, behind |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    misses = []
    for task in TASKS:
        for samples, max_runs in SIZES:
            rows = []
            for seed in SEEDS:
                report = run_wink(wink, World(task, seed), samples, max_runs)
                rate = report["held_out"]["after" if report["written"] else "before"]
                theirs = [run_gepa(World(task, seed), report, caches) for caches in (False, True)]
                rows.append([Result(rate, report["runs"]), *theirs])
            sides = list(zip(*rows, strict=True))
            rates = [mean(result.held_out for result in side) for side in sides]
            runs = [mean(result.runs for result in side) for side in sides]
            cells = [f"{rate:.1%} in {count:.0f}" for rate, count in zip(rates, runs, strict=True)]
            leads = [round(row[0].held_out - row[1].held_out, 6) for row in rows]
            tally = [sum(lead > 0 for lead in leads), leads.count(0), sum(x < 0 for x in leads)]
            line = [task.name, samples, max_runs, *cells, ", ".join(map(str, tally))]
            print("| " + " | ".join(map(str, line)) + " |", flush=True)
            if rates[0] < max(rates[1:]) or runs[0] > min(runs[1:]):
                misses.append(f"{task.name} on {samples} samples")
    if misses:
        print(f"\nwink scored lower than gepa, or took more runs: {', '.join(misses)}")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
