"""Write the parameter table in docs/node.md, and config/segmenter.yaml, from the declarations."""

import json
import re
import textwrap
from pathlib import Path

from depth_fg_seg.parameters import DECLARATIONS

ROOT = Path(__file__).parents[1]


def allowed(facts) -> str:
    values = ", ".join(facts["choices"] or ()) or ("{:g} to {:g}".format(*facts["limits"]) if facts["limits"] else "")
    return f"{values} {facts['unit']}".strip()


def node_page() -> str:
    rows = ["| Parameter | Default | Values | Meaning |", "|---|---|---|---|"]
    for name, declaration in DECLARATIONS.items():
        facts = declaration.metadata
        meaning = facts["description"] + (" Set at start only." if facts["at_start"] else "")
        rows.append(f"| `{name}` | `{json.dumps(declaration.default)}` | {allowed(facts)} | {meaning} |")
    page, tables = re.subn(
        r"(?m)^\| Parameter \|.*\n(\|.*\n)*", lambda _: "\n".join(rows) + "\n", (ROOT / "docs/node.md").read_text()
    )
    if tables != 1:
        raise ValueError(f"docs/node.md has {tables} tables that begin with '| Parameter |', not one")
    return page


def parameter_file() -> str:
    lines = [
        "# Every parameter at its default. Copy this, change what you need, and pass it as params_file:=.",
        "/**:",
        "  ros__parameters:",
    ]
    for name, declaration in DECLARATIONS.items():
        facts = declaration.metadata
        comment = f"{facts['description']} ({allowed(facts)})".removesuffix(" ()")
        lines += textwrap.wrap(comment, 100, initial_indent="    # ", subsequent_indent="    # ")
        from_preset = name.endswith(("_topic", "_namespace")) or name == "use_color"  # a value here would override it
        lines += [f"    {'# ' * from_preset}{name}: {json.dumps(declaration.default)}", ""]
    return "\n".join(lines)


FILES = {"docs/node.md": node_page, "config/segmenter.yaml": parameter_file}

if __name__ == "__main__":
    for name, make in FILES.items():
        (ROOT / name).write_text(make())
