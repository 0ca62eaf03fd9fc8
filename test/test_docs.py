"""The manual's examples run, and what it names exists."""

import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest
from encoders import write_clip
from staging import film

from depth_fg_seg.cli.main import main
from depth_fg_seg.host.config_files import read_parameters
from depth_fg_seg.outputs.topics import OUTPUTS, VALID_TOPIC
from depth_fg_seg.parameters import DECLARATIONS, Configuration

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TEXT = "\n".join(page.read_text() for page in PAGES)


@pytest.mark.parametrize("example", re.findall(r"```python\n(.*?)```", TEXT, re.DOTALL), ids=lambda _: "")
def test_python_examples(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(example, names := {})
    assert names["result"].mask.any()


@pytest.mark.parametrize("line", re.findall(r"^depth_fg_seg ((?:run|eval) .*)", TEXT, re.MULTILINE))
def test_command_examples(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_clip(Path("recording"), film(), {20: np.full((120, 160), 255, np.uint8)})
    arguments = shlex.split(line, comments=True)
    assert main(arguments) == 0
    assert Path(arguments[arguments.index("--out") + 1]).exists()


def test_generated_files_are_current():
    for name, make in runpy.run_path(str(ROOT / "docs/generate.py"))["FILES"].items():
        assert (ROOT / name).read_text() == make(), "run python docs/generate.py"
    assert all(f"\n| `{name}` | " in (ROOT / "docs/node.md").read_text() for name in DECLARATIONS)
    assert Configuration().changed(read_parameters(ROOT / "config/segmenter.yaml")) == Configuration()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            assert f"# {anchor}\n".replace("-", " ") in target.read_text().lower().replace("`", "")


def test_the_manual_names_real_functions_and_every_topic():
    named = re.findall(r"`([\w/]+\.py)`: (.*) \|", (ROOT / "docs/method.md").read_text())
    assert len(named) > 10
    for file, functions in named:
        for function in re.findall(r"\w+", functions):
            assert f"def {function}(" in (ROOT / "depth_fg_seg" / file).read_text()
    assert all(f"| `{topic}` |" in TEXT for topic in OUTPUTS)


def test_the_recipes_name_real_topics():
    recipes = "\n".join(map(Path.read_text, [ROOT / "docs/recipes.md", *ROOT.glob("config/recipes/*")]))
    assert {"foreground/points"} <= set(re.findall(r"\b(?:foreground|static)/\w+", recipes)) <= {*OUTPUTS, VALID_TOPIC}
