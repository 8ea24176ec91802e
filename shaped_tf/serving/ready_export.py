"""An export of the ready model, made on first use and kept beside its downloaded checkpoint."""

import hashlib
import logging
import os

import huggingface_hub

import shaped_tf
from shaped_tf.common import storage
from shaped_tf.inference import versions
from shaped_tf.judging import confidence
from shaped_tf.models.card import CARD, WEIGHTS
from shaped_tf.pretrained import ready
from shaped_tf.serving.config import ExportOptions

logger = logging.getLogger(__name__)


def base_path() -> str:
    """Gives the folder that holds it. Each release and each ready model has its own."""
    content = b"".join(
        storage.read_bytes(os.path.join(ready.DIRECTORY, n)) for n in (CARD, WEIGHTS)
    )
    content += confidence.WEIGHTS.read_bytes()
    name = f"{shaped_tf.__version__}-{hashlib.sha256(content).hexdigest()[:12]}"
    with storage.explained("make a folder for the ready model's export"):
        path = str(huggingface_hub.cached_assets_path("shaped_tf", "ready", name))
    if not versions.list_versions(path):
        from shaped_tf.serving import exporting

        logger.info("Exporting the ready model to %s. This takes some minutes, once.", path)
        exporting.export(ready.DIRECTORY, path, ExportOptions(), {})
    return path
