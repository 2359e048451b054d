"""Real projects from PyPI, each with a bug of one line, checked out as a developer has them.

As a program, it downloads them and their packages to `DOWNLOADS`. All else needs no network.
"""

import contextlib
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from measure import DriverError

DOWNLOADS = Path(".local/projects").resolve()
BUILD_BACKEND = "flit_core==3.12.0"
IGNORED = ".venv/\n__pycache__/\n.pytest_cache/\n"


@dataclass(frozen=True)
class Project:
    name: str
    version: str
    sha256: str
    packages: tuple[str, ...]
    test: str
    task: str
    # What to search for, and where.
    pattern: str
    folder: str
    path: str
    right: str
    wrong: str

    @property
    def archive(self) -> Path:
        return DOWNLOADS / f"{self.name.replace('-', '_')}-{self.version}.tar.gz"

    def download(self) -> None:
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--dest", str(DOWNLOADS)]
        subprocess.run([*pip, BUILD_BACKEND, *self.packages], check=True)
        if not self.archive.exists():
            source = ["--no-deps", "--no-binary", self.name, f"{self.name}=={self.version}"]
            subprocess.run([*pip, *source], check=True)
        if hashlib.sha256(self.archive.read_bytes()).hexdigest() != self.sha256:
            raise DriverError(f"{self.archive} is not the pinned file: delete it")


QUICK = Project(
    name="itsdangerous",
    version="2.2.0",
    sha256="e0050c0b7da1eea53ffaf149c0cfbb5c6e2e2b69c4bef22c81fa6eb73e5f6173",
    packages=("pytest==9.2.0", "freezegun==1.5.5"),
    test="python3 -m pytest -q",
    task="Fix the bug that makes the tests fail: expired signatures are accepted.",
    pattern="max_age",
    folder="src",
    path="src/itsdangerous/timed.py",
    right="            if age > max_age:",
    wrong="            if age > max_age * 60:",
)
SLOW = Project(
    name="more-itertools",
    version="10.8.0",
    sha256="f638ddf8a1a0d134181275fb5d58b086ead7c6a72429ad725c67503f13ba30bd",
    packages=(),
    test="make test",
    task="Fix the bug that makes the tests fail: quantify counts one too many.",
    pattern="quantify",
    folder="more_itertools",
    path="more_itertools/recipes.py",
    right="    return sum(map(pred, iterable))",
    wrong="    return sum(map(pred, iterable), 1)",
)
PROJECTS = (QUICK, SLOW)


@dataclass(frozen=True)
class Checkout:
    """A git repository with an ignored virtual environment, in which the tests have been run."""

    project: Project
    root: Path

    @property
    def file(self) -> Path:
        return self.root / self.project.path

    def env(self, home: Path | None = None) -> dict[str, str]:
        """That of a terminal in which the virtual environment is active. It has no key."""
        return {
            "PATH": f"{self.root}/.venv/bin:{os.environ['PATH']}",
            "VIRTUAL_ENV": f"{self.root}/.venv",
            "HOME": str(home or self.root.parent),
            "LANG": "C.UTF-8",
        }

    def run(self, *command: str) -> str:
        ran = subprocess.run(command, cwd=self.root, env=self.env(), capture_output=True, text=True)
        if ran.returncode:
            raise DriverError(f"`{' '.join(command)}` failed: {ran.stderr}")
        return ran.stdout

    def commit(self, path: str, message: str) -> None:
        self.run("git", "add", "--force", path)
        author = ("-c", "user.name=Bench", "-c", "user.email=bench@example.org")
        self.run("git", *author, "commit", "--quiet", "--message", message)

    def replace(self, old: str, new: str) -> None:
        if (text := self.file.read_text()).count(f"{old}\n") != 1:
            raise DriverError(f"{self.project.path} does not have the line {old!r} once")
        self.file.write_text(text.replace(f"{old}\n", f"{new}\n"))

    def passes(self) -> bool:
        command = self.project.test.split()
        ran = subprocess.run(command, cwd=self.root, env=self.env(), capture_output=True)
        return ran.returncode == 0

    def reset(self) -> None:
        """Bring the bug back, with its bytecode, and delete what is neither tracked nor ignored."""
        shutil.rmtree(self.root / ".wink", ignore_errors=True)
        self.run("git", "reset", "--quiet", "--hard")
        self.run("git", "clean", "--quiet", "--force", "-d")
        self.run("python3", "-m", "py_compile", self.project.path)

    def check_fixed(self, who: str) -> None:
        """Fail unless the one change to tracked files undoes the bug."""
        if self.run("git", "diff", "HEAD^"):
            raise DriverError(f"{who} did not make the fix")


@contextlib.contextmanager
def checkout(project: Project) -> Iterator[Checkout]:
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
        it = Checkout(project, Path(scratch).resolve() / project.name)
        it.root.mkdir()
        it.run("tar", "xf", str(project.archive), "--strip-components=1", "--no-same-owner")
        with (it.root / ".gitignore").open("a") as rules:
            rules.write(IGNORED)
        it.run("git", "init", "--quiet", "--initial-branch=main")
        for path in it.run("git", "ls-files", "--others").splitlines():
            it.commit(path, f"Add {path}")
        it.run("git", "gc", "--quiet")
        it.replace(project.right, project.wrong)
        it.commit(project.path, "Tidy up")

        it.run(sys.executable, "-m", "venv", ".venv")
        pip = ("pip", "install", "--quiet", "--disable-pip-version-check", "--no-index")
        it.run(*pip, "--find-links", str(DOWNLOADS), "--editable", ".", *project.packages)
        if it.passes():
            raise DriverError(f"the tests of {project.name} pass with the bug")
        yield it


if __name__ == "__main__":
    for each in PROJECTS:
        each.download()
