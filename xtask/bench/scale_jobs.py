"""The jobs of the scale benchmark that its driver does through the library."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

FILES_IN_FOLDER = 100
# The most that ten times the work may cost, where every part is meant to cost the same.
LINEAR = 12


@dataclass(frozen=True)
class Job:
    """One process. The driver knows it by its name, unless it has arguments for `wink`."""

    name: str
    label: str
    # Whether it has more to do at the larger size.
    grows: bool = True
    # Whether it can be repeated, because it leaves the next one the same work.
    repeats: bool = False
    # The most that it may grow, if that is not the usual limit.
    limit: float | None = None
    # A line for the shell, in which $SIZE and $MODEL, the model's flags, are set.
    arguments: str | None = None


@dataclass(frozen=True)
class Group:
    """Jobs that follow each other on one store."""

    name: str
    unit: str
    size: int
    jobs: tuple[Job, ...]
    prepare: Callable[[Path, int], None] | None = None
    # How often all its jobs are done, each time on a new store.
    trials: int = 5


def plant(folder: Path, files: int) -> None:
    for part in range(files // FILES_IN_FOLDER):
        (parent := folder / "tree" / f"part{part}").mkdir(parents=True)
        for file in range(FILES_IN_FOLDER):
            (parent / f"file{file}.rs").write_text(f"fn f{part}_{file}() {{}}\n")
    (folder / "tree" / "part0" / "needle.md").write_text("sought\n")


def plant_large_file(folder: Path, _: int) -> None:
    lines = (f"line {n:06} {n * 2654435761 % 2**32:032} abcde\n" for n in range(20_000))
    (folder / "tree").mkdir()
    (folder / "tree" / "large.txt").write_text("".join(lines))


STEPS = (
    Job("long", "run, writing a file in each"),
    Job("show-long", "show", repeats=True),
    Job("resume", "resume"),
)
STORED = (
    Job("fill", "store them"),
    Job("list-newest", "list the newest 20", grows=False, repeats=True),
    Job("list-all", "list all", repeats=True),
    Job("show", "show one", grows=False, repeats=True),
    Job("resume", "resume one", grows=False),
    Job("new", "make a new run", grows=False, repeats=True),
    Job("prune", "prune 1%"),
)
FILES = (
    Job("start", "start a run", grows=False, repeats=True),
    Job("glob", "glob", repeats=True),
    Job("grep", "grep", repeats=True),
    Job("edit", "add 1%"),
    Job("diff", "diff", repeats=True),
    Job("apply", "apply"),
)
SHOW_CHILD = Job("show-child", "show the last")
EXPORT = Job("export", "export")
CHAIN = (
    Job("chain", "run, writing a file in each", limit=LINEAR),
    Job("resume-chain", "resume after the last"),
    Job("show-long", "show"),
    SHOW_CHILD,
    Job("replay-chain", "replay"),
    EXPORT,
)
HELPERS = (Job("helpers", "run, writing a file in each", limit=LINEAR), SHOW_CHILD, EXPORT)
TURNS = (
    Job("turns", "talk, writing a file in each", limit=LINEAR),
    Job("show-long", "show"),
)
DEFERRED = (Job("defer", "queue them"), Job("perform", "perform them"))
GROUPS = (
    Group("steps", "steps", 1000, STEPS, trials=1),
    Group("wide", "concurrent runs", 1000, (Job("wide", "run them", repeats=True),), trials=1),
    Group("stored", "stored runs", 10_000, STORED, trials=1),
    Group("files", "files", 50_000, FILES, plant, trials=1),
    Group("edits", "edits of a 1 MB file", 50, (Job("edits", "make them"),), plant_large_file),
    Group("turns", "chat turns", 200, TURNS),
    Group("chain", "chained stages", 200, CHAIN),
    Group("ladder", "stages in joined pairs", 200, (Job("ladder", "run them"),)),
    Group("fan", "stages before one join", 200, (Job("fan", "run them"),)),
    Group("helpers", "helpers in turn", 200, HELPERS),
    Group("crowd", "helpers in one reply", 200, (Job("helpers-at-once", "run them"),)),
    Group("approvals", "approvals", 200, (Job("approvals", "give them"),)),
    Group("deferred", "deferred calls", 200, DEFERRED),
)
