"""Keeps the paths of earlier releases importing."""

import importlib
import importlib.abc
import sys
import types
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from typing import Any

MOVES = {
    # Modules. The old path gives the very module that is at the new one.
    "cli": "common.cli",
    "data.cleaning": "reading.strings",
    "data.columns": "records.columns",
    "data.config": "preparation.config",
    "data.dropped": "preparation.dropped",
    "data.encoding": "preparation.tokenizing",
    "data.files": "records.files",
    "data.formats": "records.formats",
    "data.formats.aligned": "records.formats.aligned",
    "data.formats.delimited": "records.formats.delimited",
    "data.formats.gigaword": "records.formats.gigaword",
    "data.formats.json_text": "records.formats.json_text",
    "data.formats.parquet": "records.formats.parquet",
    "data.formats.tables": "records.formats.tables",
    "data.formats.xlsx": "records.formats.xlsx",
    "data.lexicon": "preparation.lexicon",
    "data.lines": "records.lines",
    "data.preparation": "preparation.steps",
    "data.readers": "records.readers",
    "data.records": "records.record",
    "data.rush": "preparation.rush",
    "data.samples": "preparation.samples",
    "data.screening": "preparation.screening",
    "data.scripts": "text.scripts",
    "data.segments": "text.segments",
    "data.spelling": "text.spelling",
    "data.splitting": "preparation.splitting",
    "data.spool": "preparation.spool",
    "data.statistics": "preparation.statistics",
    "data.summary": "preparation.summary",
    "data.tagging": "records.tagging",
    "data.tokenizer": "text.tokenizer",
    "data.tokens": "text.tokens",
    "data.vocabulary": "text.vocabulary",
    "data.word_lists": "records.word_lists",
    "decoding.distillation": "adaptation.distillation",
    "decoding.headliner": "inference.headliner",
    "decoding.inference": "inference.graph",
    "decoding.request": "inference.request",
    "decoding.stepper": "inference.stepper",
    "decoding.streaming": "inference.streaming",
    "errors": "common.errors",
    "extras": "common.extras",
    "iterables": "common.iterables",
    "layers.gru_bank": "layers.gru.bank",
    "layers.gru_decoder": "layers.gru.decoder",
    "layers.gru_encoder": "layers.gru.encoder",
    "layers.gru_scan": "layers.gru.scan",
    "layers.keras_gru": "layers.gru.cudnn",
    "layout": "common.text_table",
    "options": "common.options",
    "runtime": "common.runtime",
    "serving.loading": "inference.loading",
    "serving.versions": "inference.versions",
    "storage": "common.storage",
    "training.keeper": "training.saver",
    "training.launcher": "training.cluster.launcher",
    "training.lock": "common.lock",
    "training.loopback": "training.cluster.loopback",
    "training.roles": "training.cluster.roles",
    "training.runners": "training.cluster.runners",
    "training.strategies": "training.cluster.strategies",
    "training.watchdog": "training.cluster.watchdog",
    # Names, each under the present path of the module that had it.
    "common.storage:PARTIAL": "common.scratch:PARTIAL",
    "common.storage:gfile": "common.urls:gfile",
    "decoding.search:Step": "decoding.search:SearchStep",
    "layers.branches:GRUBranches": "layers.gru.branches:GRUBranches",
    "layers.branches:Step": "layers.branches:BranchStep",
    "models.directory:CARD": "models.card:CARD",
    "models.directory:FORMAT_VERSION": "models.card:FORMAT_VERSION",
    "models.directory:write_card": "models.card:write_card",
    "models.prediction:TINY": "decoding.search:TINY",
    "models.stepwise:Step": "models.stepwise:DecoderStep",
    "pitman_yor.saving:write_file": "common.storage:write_text",
    "preparation.statistics:histogram": "data.lengths:histogram",
    "preparation.statistics:quantile": "data.lengths:quantile",
    "training.cluster.roles:play": "training.cluster.roles:run_task",
    "training.cluster:Cluster": "training.cluster.tf_config:Cluster",
    "training.saver:Keeper": "training.saver:ModelSaver",
}
_PACKAGE = "shaped_tf."


def install() -> None:
    """Makes Python's import system follow `MOVES`."""
    sys.meta_path.insert(0, _Finder())
    importlib.import_module("shaped_tf.errors")  # `import shaped_tf` was enough to reach it.


class _Finder:
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> ModuleSpec | None:
        if not fullname.startswith(_PACKAGE):
            return None
        module = fullname.removeprefix(_PACKAGE)
        if module in MOVES:
            return ModuleSpec(fullname, _MovedModule())
        if not any(old.startswith(f"{module}:") for old in MOVES):
            return None
        spec = PathFinder.find_spec(fullname, path)
        if spec and spec.origin:
            spec.loader = _ModuleWithMovedNames(fullname, spec.origin)
        return spec


class _MovedModule(importlib.abc.Loader):
    def exec_module(self, module: types.ModuleType) -> None:
        new = MOVES[module.__name__.removeprefix(_PACKAGE)]
        sys.modules[module.__name__] = importlib.import_module(_PACKAGE + new)


class _ModuleWithMovedNames(SourceFileLoader):
    def exec_module(self, module: types.ModuleType) -> None:
        super().exec_module(module)
        vars(module)["__getattr__"] = self._moved_name

    def _moved_name(self, name: str) -> Any:
        old = f"{self.name.removeprefix(_PACKAGE)}:{name}"
        if old not in MOVES:
            raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
        module, new_name = MOVES[old].split(":")
        return getattr(importlib.import_module(_PACKAGE + module), new_name)
