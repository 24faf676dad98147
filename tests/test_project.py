"""The shape of the project: its imports, its wheel and its docs."""

import ast
import json
import re
import shutil
import zipfile
from graphlib import TopologicalSorter

import matplotlib
import pytest

from tests.conftest import ROOT, python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LAYERS = [
    "errors limits fields __init__ ops catalogue",
    "networks metrics",
    "priors",
    "sensing baselines",
    "sampling",
    "policies",
    "loop io",
    "acquire",
    "animation training",
    "tasks",
    "cli __main__",
]
MODULES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file
    for file in (ROOT / "ads").rglob("*.py")
}


def imports(file):
    """The modules that it names, inside functions too."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in inner)


def test_imports_run_one_way_with_no_circle():
    height = {name: i for i, layer in enumerate(LAYERS) for name in layer.split()}
    graph = {name: set(imports(file)) & MODULES.keys() for name, file in MODULES.items()}
    for name, used in graph.items():
        own, *others = (height[f"{n}.__init__".split(".")[1]] for n in (name, *used))
        assert own >= max(others, default=0), (name, used)
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


def test_one_file_names_the_backends_and_the_core_names_no_instrument():
    core = ("ads.loop", "ads.sampling", "ads.policies", "ads.priors", "ads.ops")
    for name, file in MODULES.items():
        for used in imports(file):
            backend = used.split(".")[0] in ("jax", "torch", "tensorflow")
            assert not backend or name == "ads.ops.backend", name
            assert not (name.startswith(core) and used.startswith("ads.sensing.mri")), name


def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    source = tmp_path / "source"
    junk = shutil.ignore_patterns(".*", "__pycache__", "results", "*.egg-info", "build")
    shutil.copytree(ROOT, source, ignore=junk)
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = set(wheel.namelist())
        metadata = wheel.read(next(n for n in names if n.endswith("METADATA"))).decode()
        wheel.extractall(tmp_path / "site")
    assert {str(f.relative_to(ROOT)) for f in (ROOT / "ads").rglob("*.py")} <= names
    assert {name.split("/")[0] for name in names if "dist-info" not in name} == {"ads"}
    priors = {name.split("/")[2] for name in names if name.endswith(".safetensors")}
    assert {"general", "mnist", "mnist-ddim", "brain-mri", "aerial", "radar"} == priors
    assert not re.search(r"Requires-Dist: (torch|tensorflow)[^;\n]*\n", metadata)
    script = "import ads.cli; print(ads.__file__); ads.cli.main(['demo'])"
    printed = python("-c", script, cwd=tmp_path, PYTHONPATH=str(tmp_path / "site"))
    assert (
        str(tmp_path / "site") in printed and (tmp_path / "results/demo-1/acquisition.gif").exists()
    )


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.stem
)
def test_the_docs_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})


@pytest.mark.parametrize(
    "notebook", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda p: p.stem
)
def test_the_notebooks_run_and_keep_their_pictures(notebook):
    matplotlib.use("agg")
    cells = [
        cell for cell in json.loads(notebook.read_text())["cells"] if cell["cell_type"] == "code"
    ]
    exec("\n".join("".join(cell["source"]) for cell in cells), {})
    assert any(
        "image/png" in output.get("data", {}) for cell in cells for output in cell["outputs"]
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_docs_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        titles = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else [""]
        assert anchor in {re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles}
