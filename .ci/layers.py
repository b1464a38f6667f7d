#!/usr/bin/env python3
"""Checks that imports point one way: among the modules of `node`, out of `api`, and into `platform`."""

import re
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCE = ROOT / "node" / "src"
# What each module below the features may import. Every other module but these two is a feature.
FOUNDATION: dict[str, set[str]] = {"store": set(), "net": set(), "core": {"store", "net"}}
ABOVE_FEATURES = {"daemon", "testing"}
NOT_FOR_CLIENTS = {"libp2p", "sled", "tokio", "parlor-node"}
ABOVE_PLATFORM = ["crypto", "sync", "api", "node", "hooks", "agents", "tui", "cli"]


def without_tests(path: Path) -> str:
    """The file's code, less its comments and the tests at its end."""
    if path.stem == "tests":
        return ""
    code = re.sub(r"//.*", "", path.read_text())
    return re.split(r"#\[cfg\(test\)\]\s*mod \w+ \{", code)[0]


def imported_modules(code: str) -> set[str]:
    """The first name of each path that starts with `crate::`."""
    names = set(re.findall(r"\bcrate::(\w+)", code))
    for group in re.findall(r"\bcrate::\{([^;]*)\};", code):
        while "{" in group:
            group = re.sub(r"\{[^{}]*\}", "", group)
        names.update(re.findall(r"(?:^|,)\s*(\w+)", group))
    return names


def check_node() -> list[str]:
    faults = []
    imports: dict[str, set[str]] = {}
    for path in sorted(SOURCE.rglob("*.rs")):
        module = path.relative_to(SOURCE).parts[0].removesuffix(".rs")
        if module == "lib" or module in ABOVE_FEATURES:
            continue
        code = without_tests(path)
        used = imported_modules(code) - {module}
        imports.setdefault(module, set()).update(used)
        forbidden = used - FOUNDATION[module] if module in FOUNDATION else used & ABOVE_FEATURES
        faults += [f"{path.relative_to(ROOT)} imports {name}" for name in sorted(forbidden)]
        # Such a method could be called from anywhere with no import to show it.
        if module != "core" and re.search(r"^impl (State|Room|Node|Context)\b", code, re.MULTILINE):
            faults.append(f"{path.relative_to(ROOT)} adds methods to a type of the core")
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        faults.append("these import each other in a circle: " + " <- ".join(error.args[1]))
    return faults


def check_api() -> list[str]:
    command = ["cargo", "tree", "--package", "parlor-api", "--edges", "normal", "--prefix", "none"]
    tree = subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout
    linked = {line.split()[0] for line in tree.splitlines()}
    return [f"api links {name}" for name in sorted(linked & NOT_FOR_CLIENTS)]


def check_platform() -> list[str]:
    """Outside `platform`, only tests may name a kind of system or its calls."""
    paths = [path for folder in ABOVE_PLATFORM for path in sorted((ROOT / folder).rglob("*.rs"))]
    return [
        f"{path.relative_to(ROOT)} goes round platform"
        for path in paths
        if re.search(r"\b(rustix|libc|target_os)\b|\bos::(unix|fd|\{)", without_tests(path))
    ]


if __name__ == "__main__":
    sys.exit("\n".join(check_node() + check_api() + check_platform()) or None)
