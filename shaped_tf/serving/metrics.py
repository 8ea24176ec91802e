"""What the server reports to Prometheus. Measures that TF Serving has keep its names and labels."""

import numpy as np
import prometheus_client as prometheus

from shaped_tf.serving.batcher import Batcher
from shaped_tf.serving.bodies import Bodies
from shaped_tf.serving.protocol import Arrays

PATH = "/monitoring/prometheus/metrics"
MEDIA_TYPE = "text/plain; version=0.0.4"
_STATUS_NAMES = {
    200: "OK",
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    404: "NOT_FOUND",
    408: "DEADLINE_EXCEEDED",
    413: "RESOURCE_EXHAUSTED",
    499: "CANCELLED",
    503: "UNAVAILABLE",
}
_MICROSECONDS = [float(f"{10 * 1.8**power:g}") for power in range(33)]
_TENTHS = [tenth / 10 for tenth in range(1, 11)]


class Metrics:
    """One server's measures. No label takes a value that a client made up."""

    def __init__(self, batcher: Batcher, bodies: Bodies) -> None:
        self._registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        # A Counter would add "_total" to TF Serving's name.
        self._requests = prometheus.Gauge(
            ":tensorflow:serving:request_count",
            "Calls of :predict so far.",
            ["model_name", "status"],
            registry=registry,
        )
        self._latency = prometheus.Histogram(
            ":tensorflow:serving:request_latency",
            "Microseconds from a request's head to its answer, if it succeeds.",
            ["model_name", "API", "entrypoint"],
            buckets=_MICROSECONDS,
            registry=registry,
        )
        self._confidence = prometheus.Histogram(
            "shaped_tf_confidence",
            "The confidence of each text's best headline. The style is empty for a mixture.",
            ["model_name", "version", "style"],
            buckets=_TENTHS,
            registry=registry,
        )
        for name, meaning, read in (
            ("queued_rows", "Rows that wait for the model.", lambda: batcher.queued_rows),
            ("running_rows", "Rows that the model is running.", lambda: batcher.running_rows),
            ("held_bytes", "Bytes that count towards max_held_bytes.", lambda: bodies.held_bytes),
        ):
            prometheus.Gauge(f"shaped_tf_{name}", meaning, registry=registry).set_function(read)

    def answered(self, model: str, status: int, seconds: float) -> None:
        """Counts a call of `:predict`."""
        name = _STATUS_NAMES.get(status, "INTERNAL")
        self._requests.labels(model, name).inc()
        if name == "OK":
            self._latency.labels(model, "predict", "REST").observe(seconds * 1e6)

    def wrote(self, model: str, version: int, outputs: Arrays) -> None:
        """Counts the confidences of a signature that writes headlines and gives them."""
        if "confidence" not in outputs or "style_probs" not in outputs:
            return
        rows = len(outputs["confidence"])
        best = outputs["confidence"].reshape(rows, -1)[:, 0]
        for style, value in zip(outputs.get("style_used", np.full(rows, b"")), best, strict=True):
            self._confidence.labels(model, version, style.decode()).observe(float(value))

    def text(self) -> bytes:
        """Writes the page that Prometheus reads."""
        return prometheus.generate_latest(self._registry)
