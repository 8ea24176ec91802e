"""TensorFlow's threads do not survive a fork, so a child is refused and does not hang."""

import subprocess
import sys

import pytest

PROGRAM = """
import os, signal, sys
import shaped_tf

def in_child(work):
    if os.fork() == 0:
        signal.alarm(120)
        try:
            work()
            print("worked", flush=True)
        except shaped_tf.ShapedError as error:
            print(error, flush=True)
        os._exit(0)
    os.wait()

folder = sys.argv[1]
in_child(lambda: shaped_tf.load(folder).classify("A lead."))
model = shaped_tf.load(folder)
in_child(lambda: model.generate("A lead."))
in_child(lambda: model.classify("A lead."))
in_child(lambda: shaped_tf.load(folder))
print(len(model.classify("A lead.")))
"""


@pytest.mark.system
def test_a_model_works_in_a_child_only_if_it_is_loaded_there(release):
    command = [sys.executable, "-c", PROGRAM, release / "gru"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    early, *late, parent = done.stdout.splitlines()
    assert (early, parent) == ("worked", "3")
    assert ["Load the model only after the fork" in line for line in late] == [True] * 3
