"""Order build targets."""


def order(needs: dict[str, list[str]], target: str) -> list[str]:
    """List a target and all it needs, once each, with dependencies first.

    Dependencies are visited in their listed order. A cycle raises ValueError.
    """
    done: list[str] = []
    seen: set[str] = set()

    def visit(name: str) -> None:
        if name in seen:
            raise ValueError(f"dependency cycle at {name}")
        seen.add(name)
        for dependency in needs.get(name, []):
            visit(dependency)
        done.append(name)

    visit(target)
    return done
