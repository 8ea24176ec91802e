"""A pretrained entailment model as a second opinion. Only safetensors weights are read."""

import functools
import os
import re
from collections.abc import Sequence

import numpy as np
import tensorflow as tf
from scipy import special

from shaped_tf.common import extras
from shaped_tf.common.errors import ShapedError
from shaped_tf.common.iterables import batched
from shaped_tf.text import stems
from shaped_tf.text.reading.sentences import split

_BATCH_SIZE = 16
_MOST_TOKENS = 512
_PASSAGE_WORDS = 120
_PASSAGES = 3
_ENTAILMENT_WEIGHT, _OWN_WEIGHT = 0.3, 0.45  # Of the two log-odds.
_LEAST_OWN = 0.03
"""A lower confidence says no more. A true paraphrase gets one, and so does an unfamiliar text."""
_VERBATIM_WEIGHT = 2.0  # Small entailment models often doubt a sentence that is copied whole.


class Verifier:
    """A model for natural language inference, from a folder or the Hugging Face hub."""

    def __init__(self, name: str) -> None:
        with extras.needed("verifier", "A verifier"):
            import torch  # noqa: F401  Without it, transformers fails later and at length.
            import transformers
        transformers.utils.logging.disable_progress_bar()
        try:
            pinned = {"revision": _commit(name), "trust_remote_code": False}
            config = transformers.AutoConfig.from_pretrained(name, **pinned)
            vars(config).pop("transformers_weights", None)  # It may name a pickled file.
            self._model = transformers.AutoModelForSequenceClassification.from_pretrained(
                name, config=config, use_safetensors=True, **pinned
            ).eval()
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, **pinned)
        except Exception as error:  # The hub, its HTTP client and each model have their own.
            reason = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
            raise ShapedError(
                f"Cannot load the verifier {name}: {reason}. Give a folder with model.safetensors, "
                "or a name like cross-encoder/nli-deberta-v3-xsmall."
            ) from error
        labels = {label.lower(): i for i, label in self._model.config.id2label.items()}
        if "entailment" not in labels:
            raise ShapedError(
                f"{name} is not an entailment model: its labels are {', '.join(labels)}."
            )
        self._entailment = labels["entailment"]

    def entailment(self, texts: Sequence[str], headlines: Sequence[str]) -> np.ndarray:
        """Gives the probability that each text entails its headline, and 0 if either is empty."""
        jobs = [
            (row, passage, headline)
            for row, (text, headline) in enumerate(zip(texts, headlines, strict=True))
            if text.strip() and headline.strip()
            for passage in passages(text, headline)
        ]
        best = np.zeros(len(texts))
        for batch in batched(sorted(jobs, key=lambda job: len(job[1])), _BATCH_SIZE):
            rows, premises, claims = map(list, zip(*batch, strict=True))
            np.maximum.at(best, rows, self._run(premises, claims))
        return best

    def confidence(
        self, texts: Sequence[str], headlines: Sequence[str], own: Sequence[float]
    ) -> list[float]:
        """Revises the model's `own` confidence in each headline."""
        entailed = special.logit(np.clip(self.entailment(texts, headlines), 1e-4, 1 - 1e-4))
        known = np.arcsinh(special.logit(np.clip(own, _LEAST_OWN, 1 - _LEAST_OWN)))
        verbatim = np.array(list(map(copied_share, texts, headlines))) ** 2
        revised = special.expit(
            _ENTAILMENT_WEIGHT * entailed + _OWN_WEIGHT * known + _VERBATIM_WEIGHT * verbatim
        )
        return np.where(np.array(own) > 0, revised, 0.0).tolist()

    def _run(self, premises: list[str], claims: list[str]) -> np.ndarray:
        import torch

        limit = min(self._tokenizer.model_max_length, _MOST_TOKENS)
        inputs = self._tokenizer(
            premises, claims, padding=True, truncation=True, max_length=limit, return_tensors="pt"
        )
        with torch.inference_mode():
            return self._model(**inputs).logits.float().softmax(-1)[:, self._entailment].numpy()


def _commit(name: str) -> str | None:
    """Gives the commit that a hub model is at, or None for a folder.

    Asked for a main branch that has no safetensors, Transformers has a public service convert the
    weights, and loads them from its unmerged pull request. Asked for a commit, it refuses.
    """
    if os.path.isdir(name):
        return None
    import huggingface_hub

    return os.path.basename(os.path.dirname(huggingface_hub.hf_hub_download(name, "config.json")))


@functools.lru_cache(maxsize=1)
def load(name: str) -> Verifier:
    """Opens a verifier, or gives the last one again."""
    return Verifier(name)


def copied_share(text: str, headline: str) -> float:
    """Gives the share of a headline's runs of three words that its text has."""

    def runs(string: str) -> list[tuple[str, ...]]:
        words = re.findall(r"\w+", string.lower())
        return list(zip(words, words[1:], words[2:], strict=False))

    own, offered = runs(headline), set(runs(text))
    return sum(run in offered for run in own) / max(len(own), 1)


def passages(text: str, headline: str) -> list[str]:
    """Gives a short text whole, and of a long one the passages that bear most on the headline.

    Entailment models learn from premises of a sentence or two, and judge long ones badly.
    """
    if len(text.split()) <= _PASSAGE_WORDS:
        return [text]
    sentences = [
        " ".join(words)
        for sentence in split(tf.constant(text.splitlines())).strings.numpy()
        for words in batched(sentence.decode().split(), _PASSAGE_WORDS)
    ]
    wanted, *own = map(set, stems.listed([headline, *sentences]))
    shared = [wanted & each for each in own]
    weight = {stem: 1 / sum(stem in each for each in shared) for stem in set().union(*shared)}

    def worth(place: int, left: set[int]) -> float:
        return sum(weight[stem] for stem in sorted(shared[place] & left))

    # Each sentence that is added covers the most of what those before it left.
    chosen: list[int] = []
    found = []
    for _ in range(_PASSAGES):
        best = max(range(len(sentences)), key=functools.partial(worth, left=wanted))
        if chosen and not worth(best, wanted):
            break
        chosen.append(best)
        wanted -= shared[best]
        found.append(" ".join(sentences[place] for place in sorted(chosen)))
    return found
