"""Imports point one way, and each package needs only what its job does."""

import ast
import importlib
import subprocess
import sys

import pytest

from shaped_tf.__main__ import COMMANDS
from shaped_tf.common.moves import MOVES

# Each may import only those before it.
ORDER = [
    *("common", "keywords", "results", "client", "synthetic", "pitman_yor", "text", "reading"),
    *("records", "morphology", "data", "preparation", "decoding", "checking", "layers", "models"),
    *("pretrained", "inference", "evaluation", "training", "serving", "adaptation"),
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


def test_imports_point_one_way_and_use_no_old_path(root):
    paths = list((root / "shaped_tf").rglob("*.py"))
    owners = [path.relative_to(root / "shaped_tf").parts[0].removesuffix(".py") for path in paths]
    assert set(owners) == set(ORDER)
    for path, owner in zip(paths, owners, strict=True):
        for name in imports(path):
            assert ORDER.index(name.partition(".")[0]) <= ORDER.index(owner), f"{path}: {name}"
            assert not any(f"{name}.".startswith(f"{old}.") for old in MOVES), f"{path}: {name}"


def test_an_old_path_gives_the_same_object_and_an_unknown_name_nothing():
    def find(path):
        module, _, name = path.partition(":")
        imported = importlib.import_module(f"shaped_tf.{module}")
        return getattr(imported, name) if name else imported

    for old, new in MOVES.items():
        assert find(old) is find(new)
    with pytest.raises(AttributeError, match="no attribute 'Absent'"):
        find("training.saver:Absent")
    with pytest.raises(ModuleNotFoundError):
        find("data.absent")


def loaded_by(code):
    command = [sys.executable, "-c", f"import sys\n{code}\nprint(*sys.modules)"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def test_reading_records_and_the_old_paths_to_it_need_no_tensorflow(release):
    modules = loaded_by(
        "import shaped_tf; assert shaped_tf.errors.ShapedError is shaped_tf.ShapedError\n"
        "from shaped_tf import storage; from shaped_tf.data.formats import xlsx\n"
        "import shaped_tf.data.readers\n"
        f"assert len(list(shaped_tf.data.readers.read_records('{release}/test.jsonl'))) == 12"
    )
    assert "tensorflow" not in modules


@pytest.mark.system
def test_a_gru_model_needs_no_keras_nlp(release):
    modules = loaded_by(f"import shaped_tf.training.run; shaped_tf.load('{release}/gru')")
    assert "keras" in modules
    assert not {"keras_nlp", "keras_hub"} & set(modules)
