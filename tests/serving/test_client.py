"""What `Client` makes of a server's answers. `test_rest_contract.py` has it call real servers."""

import pytest

from shaped_tf.client import Client

STYLES = ["tabloid", "wire"]
PADDED = {
    "headline": "Ferry stops",
    "headlines": ["Ferry stops", "Pier", ""],
    "found": [True, True, False],
    "scores": [-1.0, -2.0, -1e9],
    "confidence": [0.5, 0.0, 0.0],
    "unsupported": [["", ""], ["Pier", ""], ["", ""]],
    "unmet": [""],
    "source_tokens": [" Ferry", " stops", ""],
    "headline_tokens": [[" Ferry", " stops"], [" Pier", ""], ["", ""]],
    "attention": [
        [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]],
        [[0.5, 0.5, 0.0], [0.0, 0.0, 0.0]],
        [[0.0, 0.0, 0.0], [0.0, 0.0, 0.0]],
    ],
}


class Scripted(Client):
    def predict(self, signature, instances):
        return [self.answer(signature, instance) for instance in instances]

    def answer(self, signature, instance):
        style = instance.get("style", "").strip().lower()
        used = {"style_used": style if style in STYLES else ""}
        return {
            "classify": {"style_names": STYLES, "style_probs": [0.5, 0.5]},
            "styled": used,
            "score": {"log_prob": -1.0},
        }.get(signature, PADDED | used)


@pytest.mark.parametrize("method", ["suggest", "alternatives"])
def test_padding_is_stripped(method):
    assert getattr(Scripted("", "test"), method)("Ferry stops", "wire") == {
        "headline": "Ferry stops",
        "headlines": ["Ferry stops", "Pier"],
        "found": [True, True],
        "scores": [-1.0, -2.0],
        "confidence": [0.5, 0.0],
        "unsupported": [[], ["Pier"]],
        "unmet": [],
        "source_tokens": [" Ferry", " stops"],
        "headline_tokens": [[" Ferry", " stops"], [" Pier"]],
        "attention": [[[1.0, 0.0], [0.0, 1.0]], [[0.5, 0.5]]],
        "style_used": "wire",
    }


def test_each_unknown_style_is_warned_of_once(caplog):
    client = Scripted("", "test")
    for style in ("", " ", "Wire ", "wier", "wier", "wire=0.7, tabloid=0.3", "wire=1,tabliod=2"):
        client.generate("A lead.", style)
    client.score("A lead.", "Title", "wire")
    client.score("A lead.", "Title", "radio")
    assert caplog.messages == [
        "Unknown style 'wier': using the mixture. The model knows tabloid, wire.",
        "Unknown style 'tabliod': leaving it out of the blend. The model knows tabloid, wire.",
        "Unknown style 'radio': using the mixture. The model knows tabloid, wire.",
    ]


@pytest.mark.parametrize(("seconds_a_row", "most"), [(0.01, 32), (2.0, 5), (7.0, 4)])
def test_a_slow_model_gets_requests_that_end_within_the_deadline(seconds_a_row, most, monkeypatch):
    sizes, client = [], Client("", "test")

    def call(suffix, body):
        sizes.append(len(body["instances"]))
        return {"predictions": body["instances"]}

    monkeypatch.setattr(client, "_call", call)
    monkeypatch.setattr("shaped_tf.client.time.monotonic", lambda: sum(sizes) * seconds_a_row)
    rows = [{"text": str(number)} for number in range(100)]
    assert client.predict("styled", rows) == rows
    assert max(sizes) == most
    assert max(sizes) * seconds_a_row < 30
