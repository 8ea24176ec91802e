# Third-party packages come from the Python environment: see docs/installing.md.
load("@rules_python//python:defs.bzl", "py_binary", "py_library", "py_test")

package(default_visibility = ["//visibility:public"])

licenses(["notice"])

exports_files(["LICENSE"])

COMMANDS = [
    "add_style",
    "check",
    "demo",
    "distill",
    "evaluate",
    "experiment",
    "export",
    "predict",
    "prepare",
    "segment",
    "serve",
    "train",
    "update",
]

py_library(
    name = "library",
    srcs = glob(["shaped_tf/**/*.py"]),
    data = glob([
        "shaped_tf/pretrained/ready_model/*",
        "shaped_tf/serving/page/*",
    ]) + [
        "shaped_tf/judging/weights.json",
        "shaped_tf/py.typed",
    ],
    imports = ["."],
)

py_binary(
    name = "shaped-tf",
    srcs = ["shaped_tf/__main__.py"],
    main = "shaped_tf/__main__.py",
    deps = [":library"],
)

[
    py_binary(
        name = command,
        srcs = ["shaped_tf/%s.py" % command],
        deps = [":library"],
    )
    for command in COMMANDS
]

# The tests share fixtures, and read the docs, the recipes and what earlier releases stored.
py_library(
    name = "testing",
    testonly = True,
    srcs = glob([
        "benchmarks/**/*.py",
        "docs/*.py",
        "tests/**/*.py",
    ]),
    data = glob([
        "corpora/**",
        "docs/**",
        "pipelines/**",
        "saved_models/**",
        "tests/*.txt",
        "tests/released/**",
    ]) + [
        "BUILD",
        "CHANGELOG.md",
        "README.md",
        "pyproject.toml",
    ],
    deps = [":library"],
)

[
    py_test(
        name = path[len("tests/"):-len(".py")],
        size = "large",
        srcs = ["tests/bazel_main.py"],
        args = [path],
        main = "tests/bazel_main.py",
        deps = [":testing"],
    )
    for path in glob(["tests/**/test_*.py"])
]
