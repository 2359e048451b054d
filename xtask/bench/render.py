"""The Python half of `cargo xtask bench render`.

Renders the sections of a job file with weakincentives, and prints the text and each render's time.
"""

import json
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

# Only the benchmark's own environment has this package.
import weakincentives.prompt as original  # type: ignore[import-not-found, unused-ignore]


class Node(TypedDict):
    key: str
    title: str
    template: str
    children: list["Node"]


@dataclass(frozen=True, slots=True)
class Params:
    repository: str
    focus: str
    limit: int


def section(node: Node) -> Any:  # noqa: ANN401
    return original.MarkdownSection[Params](
        key=node["key"],
        title=node["title"],
        template=node["template"],
        children=[section(child) for child in node["children"]],
    )


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_bytes())
    sections = [section(node) for node in job["sections"]]
    template: Any = original.PromptTemplate(ns="bench", key="render", sections=sections)
    prompt = original.Prompt(template)
    params = Params(**job["params"])

    text = prompt.bind(params).render().text
    seconds = []
    for _ in range(job["renders"]):
        start = time.perf_counter()
        prompt.bind(params).render()
        seconds.append(time.perf_counter() - start)
    json.dump({"text": text, "seconds": seconds}, sys.stdout)


if __name__ == "__main__":
    main()
