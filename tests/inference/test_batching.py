"""Sharing leads among the cores."""

import math

import pytest

from shaped_tf.inference import batching


@pytest.mark.parametrize("cores", [1, 2, 4])
def test_no_core_is_idle_while_another_has_leads_to_spare(cores, monkeypatch):
    monkeypatch.setattr("shaped_tf.common.runtime.concurrent_batches", lambda: cores)
    for count in range(60):
        size = batching.spread_size(count, most=8)
        assert 1 <= size <= 8
        if count:
            assert size <= math.ceil(count / cores)
            assert math.ceil(count / size) <= cores * math.ceil(count / (8 * cores))
