"""The model in training with its optimizer: building them, and copying their state in and out."""

import keras
import numpy as np
import tensorflow as tf

from shaped_tf.common import runtime, storage
from shaped_tf.common.errors import ShapedError
from shaped_tf.layers.gru import cudnn
from shaped_tf.models import building, directory
from shaped_tf.models.config import ModelConfig
from shaped_tf.training.checkpoints import Checkpoint
from shaped_tf.training.config import TrainOptions
from shaped_tf.training.optimizer import Optimizer

_MIN_SLICE_ROWS, _MIN_PRETRAINED_SLICE_ROWS = 16, 4
_AVERAGE = "average/"
_PRETRAINED = ("shared/", "embedding/pieces/")


class Learner:
    """A compiled `Shaped` whose variables belong to a strategy."""

    def __init__(
        self, strategy: tf.distribute.Strategy, config: ModelConfig, options: TrainOptions
    ) -> None:
        keras.utils.set_random_seed(options.seed)
        rounded = options.precision == "mixed_bfloat16"
        with strategy.scope():
            self.model = building.build(config, options.seed, options.precision, rounded)
            if options.tune == "private":
                self.model.freeze_shared()
            elif options.tune == "decoder":
                self.model.freeze_encoder()
            elif options.tune == "upper":
                self.model.freeze_lower()
            self.optimizer = Optimizer(
                options.learning_rate,
                options.optimizer,
                options.clip_norm,
                options.weight_decay,
                options.averaging,
                scaled=options.precision == "mixed_float16",
                pretrained=_PRETRAINED if self.model.shared.pretrained and not config.rank else (),
                pretrained_rate=options.pretrained_rate,
            )
            self.optimizer.build(self.model.trainable_variables)
            self.model.compile(
                self.optimizer,
                accumulation=options.accumulation,
                threads=options.threads or _threads(options, strategy),
                auto_scale_loss=False,
            )
        self._weights = directory.named_weights(self.model)

    def restore(self, checkpoint: Checkpoint) -> None:
        """Takes the weights and the optimizer's state from a checkpoint."""
        arrays = {_AVERAGE + name: checkpoint.arrays.get(name) for name in self._weights}
        arrays |= checkpoint.arrays
        state = self.optimizer.named_state()
        if not self.optimizer.scaled:
            del state["loss_scale"]
        if not state.keys() <= arrays.keys():
            raise ShapedError(
                f"{checkpoint.path} was not trained with --optimizer={self.optimizer.rule} and "
                "this --tune. To change them, train into a new --model_dir with --warm_start."
            )
        directory.assign(self._weights | state, arrays, checkpoint.path)  # type: ignore[arg-type]
        self.optimizer.iterations.assign(checkpoint.state.step)

    def snapshot(self) -> storage.Arrays:
        """Gives the weights and the optimizer's state as they stand, in read-only arrays."""
        variables = self._weights | self.optimizer.named_state()
        return {name: _view(variable) for name, variable in variables.items()}

    def weights_to_keep(self, snapshot: storage.Arrays) -> storage.Arrays:
        """Picks the averaged weights out of a snapshot, or the plain ones if there are none."""
        prefix = _AVERAGE if self.optimizer.iterations.numpy() else ""  # Averages start at 0.
        return {name: snapshot.get(prefix + name, snapshot[name]) for name in self._weights}


def _view(variable: keras.Variable) -> np.ndarray:
    """Shares a variable's memory. A step that would change it meanwhile makes a copy."""
    return np.asarray(tf.convert_to_tensor(variable.value))


def _threads(options: TrainOptions, strategy: tf.distribute.Strategy) -> int:
    if cudnn.preferred():
        return 1
    rows = options.batch_size // strategy.num_replicas_in_sync
    least = _MIN_PRETRAINED_SLICE_ROWS if options.pretrained else _MIN_SLICE_ROWS
    return max(min(runtime.concurrent_batches(), rows // least), 1)
