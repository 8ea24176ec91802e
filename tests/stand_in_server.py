"""Runs `serve` on stand-ins that load at once, for testing all that surrounds a model.

A version's headline is its path. A text names a file, which is made when its row starts, and the
row lasts while the same name with ".hold" exists.
"""

import pathlib
import sys
import time

import numpy as np

from shaped_tf import serve
from shaped_tf.common import runtime
from shaped_tf.serving.protocol import Input


class StandIn:
    def __init__(self, version, path):
        if pathlib.Path(path, "saved_model.pb").read_text() == "broken":
            raise ValueError("It is broken.")
        self.version, self._path = version, path
        self.inputs, self.signature_defs = {"serving_default": {"text": Input("string")}}, {}

    def run(self, signature, arrays):
        for text in arrays["text"]:
            if text.startswith(b"/"):
                pathlib.Path(text.decode()).touch()
                while pathlib.Path(f"{text.decode()}.hold").exists():
                    time.sleep(0.01)
        outputs = {"headline": self._path.encode(), "style_used": b"wire"}
        outputs |= {"confidence": 0.75, "style_probs": 1.0}
        return {name: np.full(len(arrays["text"]), value) for name, value in outputs.items()}


if __name__ == "__main__":
    runtime.start_tensorflow()
    from shaped_tf.serving import manager

    manager.Servable = StandIn
    runtime.concurrent_batches = lambda: 1
    sys.exit(serve.main())
