"""Packaging for shaped_tf."""

import pathlib
import re

import setuptools

ROOT = pathlib.Path(__file__).parent
VERSION = re.findall(r'__version__ = "(.+)"', (ROOT / "shaped_tf/__init__.py").read_text())[0]

# `make test-install` runs with every lower bound here, and CI with requirements.lock.
REQUIRED = [
    "absl-py>=2.1,<3",
    "chardet>=7.8,<8",
    "huggingface-hub>=0.34,<3",
    "keras>=3.15.1,<3.16",  # keras-nlp 0.32 fails to import on Keras 3.16.
    "keras-nlp>=0.32,<0.33",
    "nltk>=3.9.1,<4",
    "numpy>=2.1,<3",
    "regex>=2024.11.6",
    "rouge-score>=0.1.2,<0.2",
    "safetensors>=0.5.3,<1",
    "scikit-learn>=1.5.2,<2",
    "scipy>=1.14.1,<2",
    "sentencepiece>=0.2.3,<0.3",  # 0.2.1 cannot return a normalizer's proto.
    "tensorboard>=2.22,<2.23",
    "tensorflow>=2.22,<2.23",
    "tensorflow-text>=2.22,<2.23",
    "tqdm>=4.66.3,<5",
]
FEATURES = {
    "parquet": ["pyarrow>=18"],
    "plots": ["matplotlib>=3.9.2,<4"],
    "segment": ["matplotlib>=3.9.2,<4", "morfessor>=2.0.6,<3", "numba>=0.61,<1"],
    "serve": [
        "httptools>=0.6.4,<1",
        "prometheus-client>=0.21,<1",
        "starlette>=0.47,<2",
        "uvicorn>=0.35,<1",
    ],
    "tagging": ["spacy>=3.8.7,<4"],
    "xlsx": ["defusedxml>=0.7.1,<1", "openpyxl>=3.1.5,<4"],
}
ALL = [requirement for extra in FEATURES.values() for requirement in extra]
VERIFIER = ["torch>=2.6,<3", "transformers>=4.56,<6"]
"""Not part of `all`, since PyTorch and its CUDA take over 5 GB."""
DEV = [
    "httpx",
    "hypothesis",
    "kubeflow-training>=1.9,<2",
    "mypy",
    "playwright",
    "psutil",
    "pytest",
    "pytest-xdist",
    "pyyaml",
    "ruff",
]

setuptools.setup(
    name="shaped_tf",
    version=VERSION,
    description="Headlines in several house styles, from shared and private encoder-decoders",
    long_description=(ROOT / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    author="The shaped_tf authors",
    license="Apache-2.0",
    license_files=["LICENSE"],
    packages=setuptools.find_packages(include=["shaped_tf*"]),
    package_data={
        "shaped_tf": [
            "py.typed",
            "judging/weights.json",
            "pretrained/ready_model/*",
            "serving/page/*",
        ]
    },
    entry_points={"console_scripts": ["shaped-tf = shaped_tf.__main__:main"]},
    python_requires=">=3.11,<3.15",
    install_requires=REQUIRED,
    extras_require={
        **FEATURES,
        "all": ALL,
        "verifier": VERIFIER,
        "dev": ALL + VERIFIER + DEV,
        "benchmarks": ["psutil", "torch"],
        "gpu": ["tensorflow[and-cuda]; sys_platform == 'linux'"],
    },
)
