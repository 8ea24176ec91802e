"""Optimizers that behave alike on one device, on replicas and on parameter servers."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from shaped_tf.models.config import FEW_STYLES

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.98, 1e-8
_MUON_MOMENTUM = 0.95
_SCALE_GROWTH = 2 ** (1 / 1000)


@keras.saving.register_keras_serializable("shaped_tf")
class Optimizer(keras.optimizers.Optimizer):
    """Sums gradients over replicas, clips them, and applies them where each weight lives.

    Keras's optimizers clip each replica's gradient before the sum, and count steps in a way that
    loses concurrent updates. This one runs TensorFlow's fused update kernels on the variables
    themselves. A step whose gradient is not finite leaves the weights as they are.

    Args:
        rule: "adam", "adagrad", or "muon", which orthogonalizes the momentum of the hidden
            matrices and leaves the other weights to Adam.
        clip: The largest global gradient norm. 0 turns clipping off.
        decay_rate: Decoupled weight decay on matrices.
        averaging: The decay of the moving average in `averages`. 0 keeps none.
        scaled: Whether to scale the loss dynamically, as float16 needs.
        pretrained: How the paths of pretrained weights begin. Their sizes differ a thousandfold,
            so each one's rate is scaled by its root mean square, and by `pretrained_rate`. Muon
            leaves them to Adam, and they do not decay.
    """

    def __init__(
        self,
        learning_rate: float = 1e-3,
        rule: str = "adam",
        clip: float = 0.0,
        decay_rate: float = 0.0,
        averaging: float = 0.0,
        scaled: bool = False,
        pretrained: Sequence[str] = (),
        pretrained_rate: float = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(float(learning_rate), **{"name": "optimizer", **kwargs})
        self.rule, self.clip, self.decay_rate = rule, clip, decay_rate
        self.averaging, self.scaled = averaging, scaled
        self.pretrained, self.pretrained_rate = tuple(pretrained), pretrained_rate

    def get_config(self) -> dict[str, Any]:
        names = (
            "rule",
            "clip",
            "decay_rate",
            "averaging",
            "scaled",
            "pretrained",
            "pretrained_rate",
        )
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}

    def build(self, variables: Sequence[keras.Variable]) -> None:
        if self.built:
            return
        self.loss_scale = self.add_variable((), _constant(2.0**10 if self.scaled else 1.0))
        self.skipped = self.add_variable((), name="skipped")
        self.slots = [self._make_slots(variable) for variable in variables]
        super().build(variables)

    def _rule_for(self, variable: keras.Variable) -> str:
        if self.rule != "muon":
            return self.rule
        hidden = variable.name.endswith("kernel") and min(variable.shape[-2:]) >= 16
        return "muon" if hidden and not self._is_pretrained(variable) else "adam"

    def _is_pretrained(self, variable: keras.Variable) -> bool:
        return any(variable.path.startswith(start) for start in self.pretrained)

    def _make_slots(self, variable: keras.Variable) -> dict[str, keras.Variable]:
        starts = {
            "adam": {"momentum": 0.0, "velocity": 0.0},
            "adagrad": {"accumulator": 0.1},
            "muon": {"momentum": 0.0},
        }[self._rule_for(variable)]
        if self.averaging:
            starts["average"] = 0.0
        with tf.distribute.get_strategy().extended.colocate_vars_with(variable.value):
            return {
                name: self.add_variable_from_reference(variable, name, _constant(start))
                for name, start in starts.items()
            }

    def named_state(self) -> dict[str, keras.Variable]:
        """Names what a checkpoint must hold, apart from the step."""
        named = {"loss_scale": self.loss_scale}
        for variable, slots in zip(self._trainable_variables, self.slots, strict=True):
            named.update({f"{name}/{variable.path}": slot for name, slot in slots.items()})
        return named

    def scale_loss(self, loss: tf.Tensor) -> tf.Tensor:
        return loss * self.loss_scale.value if self.scaled and self.built else loss

    def apply(
        self,
        grads: Sequence[tf.Tensor],
        trainable_variables: Sequence[keras.Variable] | None = None,
    ) -> None:
        if not self.built:
            with tf.init_scope():
                self.build(trainable_variables or [])
        grads = tf.distribute.get_replica_context().all_reduce("SUM", list(grads))
        if not _has_own_weights():
            return
        loss_scale = tf.convert_to_tensor(self.loss_scale.value)
        norm = tf.linalg.global_norm(grads) / loss_scale
        finite = tf.math.is_finite(norm)
        factor = tf.minimum(self.clip / norm, 1.0) if self.clip else 1.0
        factor = tf.where(finite, factor / loss_scale, 0.0)
        rate = tf.where(finite, self.learning_rate, 0.0)
        step = tf.cast(self._iterations.value, tf.float32) + 1

        for variable, slots, grad in zip(self._trainable_variables, self.slots, grads, strict=True):
            grad = tf.math.multiply_no_nan(grad, factor)
            with tf.device(variable.value.handle.device):
                self._update(variable, slots, grad, rate, step)

        # Raw operations act on this replica's copy alone, and atomically on a parameter server.
        one = tf.ones([], self._iterations.dtype)
        tf.raw_ops.AssignAddVariableOp(resource=self._iterations.value.handle, value=one)
        _assign(self.skipped, tf.where(finite, 0.0, self.skipped.value + 1))
        if self.scaled:
            scale = loss_scale * tf.where(finite, _SCALE_GROWTH, 0.5)
            _assign(self.loss_scale, tf.clip_by_value(scale, 1.0, 2.0**24))

    def _update(
        self,
        variable: keras.Variable,
        slots: dict[str, keras.Variable],
        grad: tf.Tensor,
        rate: tf.Tensor,
        step: tf.Tensor,
    ) -> None:
        if self._is_pretrained(variable):
            values = tf.reshape(_read(variable), [1, -1])
            squares = tf.matmul(values, values, transpose_b=True)[0, 0]
            rate *= self.pretrained_rate * tf.sqrt(squares / values.shape[1])
        elif self.decay_rate and variable.name.endswith(("kernel", "embeddings")):
            _descend(variable, rate * self.decay_rate, _read(variable))
        common = {"var": variable.value.handle, "lr": rate, "grad": grad, "use_locking": True}
        rule = self._rule_for(variable)
        if rule == "adagrad":
            tf.raw_ops.ResourceApplyAdagrad(accum=slots["accumulator"].value.handle, **common)
        elif rule == "adam":
            tf.raw_ops.ResourceApplyAdam(
                m=slots["momentum"].value.handle,
                v=slots["velocity"].value.handle,
                beta1_power=_BETA_1**step,
                beta2_power=_BETA_2**step,
                beta1=_BETA_1,
                beta2=_BETA_2,
                epsilon=_EPSILON,
                **common,
            )
        else:
            momentum = slots["momentum"]
            _descend(momentum, 1 - _MUON_MOMENTUM, _read(momentum) - grad)
            ahead = _MUON_MOMENTUM * _read(momentum) + (1 - _MUON_MOMENTUM) * grad
            # The factor gives the update the size that Adam's usually has.
            size = rate * 0.2 * max(variable.shape[-2:]) ** 0.5
            _descend(variable, size, _muon_direction(ahead, grad))
        if self.averaging:
            # The window grows with the run, so that the first weights are soon forgotten.
            share = tf.maximum(1 - self.averaging, 9 / (step + 8))
            _descend(slots["average"], share, _read(slots["average"]) - _read(variable))


def _has_own_weights() -> bool:
    """Under a parameter server, a worker's replicas share one copy, and the first updates it."""
    if not isinstance(tf.distribute.get_strategy(), tf.distribute.ParameterServerStrategy):
        return True
    return tf.get_static_value(tf.distribute.get_replica_context().replica_id_in_sync_group) == 0


def _muon_direction(momentum: tf.Tensor, grad: tf.Tensor) -> tf.Tensor:
    """Orthogonalizes the momentum. Of many styles, it works out only those in the batch."""
    if grad.shape.rank == 2 or grad.shape[0] <= FEW_STYLES:
        return _orthogonal(momentum) * _has_gradient(grad)
    present = tf.where(tf.reduce_any(tf.reshape(grad != 0, [grad.shape[0], -1]), axis=1))
    momentum, own = tf.gather_nd(momentum, present), tf.gather_nd(grad, present)
    return tf.scatter_nd(present, _orthogonal(momentum) * _has_gradient(own), grad.shape)


def _has_gradient(matrices: tf.Tensor) -> tf.Tensor | float:
    """Gives 0 for the matrix of a style that the batch lacks, and 1 for any other.

    Muon would make a full step of that style's fading momentum.
    """
    if matrices.shape.rank == 2:
        return 1.0
    return tf.sign(tf.reduce_max(tf.abs(matrices), [-2, -1], keepdims=True))


def _orthogonal(matrices: tf.Tensor) -> tf.Tensor:
    """Moves singular values towards 1 with Muon's quintic Newton-Schulz iteration."""
    tall = matrices.shape[-2] > matrices.shape[-1]
    x = tf.linalg.matrix_transpose(matrices) if tall else matrices
    x *= tf.math.rsqrt(tf.reduce_sum(x * x, [-2, -1], keepdims=True) + 1e-20)
    # Each iteration multiplies by a polynomial in the small Gram matrix, so the wide matrix is
    # touched only at the two ends.
    gram = tf.matmul(x, x, transpose_b=True)
    identity = tf.eye(gram.shape[-1])
    product = None
    for left in reversed(range(4)):
        factor = 3.4445 * identity - 4.7750 * gram + 2.0315 * tf.matmul(gram, gram)
        product = factor if product is None else tf.matmul(factor, product)
        if left:
            gram = tf.matmul(tf.matmul(factor, gram), factor)
    x = tf.matmul(product, x)
    return tf.linalg.matrix_transpose(x) if tall else x


def _constant(value: float) -> keras.initializers.Initializer:
    return keras.initializers.Constant(value)


def _read(variable: keras.Variable) -> tf.Tensor:
    value = tf.raw_ops.ReadVariableOp(resource=variable.value.handle, dtype=variable.dtype)
    return tf.ensure_shape(value, variable.shape)


def _assign(variable: keras.Variable, value: tf.Tensor) -> None:
    tf.raw_ops.AssignVariableOp(resource=variable.value.handle, value=value)


def _descend(variable: keras.Variable, rate: tf.Tensor | float, direction: tf.Tensor) -> None:
    tf.raw_ops.ResourceApplyGradientDescent(
        var=variable.value.handle, alpha=rate, delta=direction, use_locking=True
    )
