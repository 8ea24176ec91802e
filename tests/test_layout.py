"""Imports point one way, and each package needs only what its job does."""

import ast
import subprocess
import sys

import pytest

from shaped_tf.__main__ import COMMANDS

# Each may import only those before it.
ORDER = [
    *("common", "keywords", "results", "client", "synthetic", "pitman_yor", "text"),
    *("records", "morphology", "data", "decoding", "judging", "layers"),
    *("pretrained", "models", "inference", "evaluation", "training", "serving", "adaptation"),
    *("experiments", "api"),
    *COMMANDS,
    *("__init__", "__main__"),
]


def imports(path):
    """Yields what a file imports of the package, at any depth, less the package's name."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.partition(".")[2] for name in names if name.startswith("shaped_tf."))


def test_imports_point_one_way(root):
    paths = list((root / "shaped_tf").rglob("*.py"))
    owners = [path.relative_to(root / "shaped_tf").parts[0].removesuffix(".py") for path in paths]
    assert set(owners) == set(ORDER)
    for path, owner in zip(paths, owners, strict=True):
        for name in imports(path):
            assert ORDER.index(name.partition(".")[0]) <= ORDER.index(owner), f"{path}: {name}"


def loaded_by(code):
    command = [sys.executable, "-c", f"import sys\n{code}\nprint(*sys.modules)"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def test_reading_records_needs_no_tensorflow(release):
    modules = loaded_by(
        "from shaped_tf.records import readers; from shaped_tf.records.formats import xlsx\n"
        f"assert len(list(readers.read_records('{release}/test.jsonl'))) == 12"
    )
    assert "tensorflow" not in modules


@pytest.mark.system
def test_a_gru_model_needs_no_keras_nlp(release):
    modules = loaded_by(f"import shaped_tf.training.run; shaped_tf.load('{release}/gru')")
    assert "keras" in modules
    assert not {"keras_nlp", "keras_hub"} & set(modules)
