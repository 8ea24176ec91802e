"""The baseline: the same model in PyTorch, from `nn.GRU` and `nn.Linear`.

It takes the savings that come naturally there: each private decoder on its own rows, attention
for all steps at once, and no softmax on padding. Packed sequences are slow on a CPU, so each
direction of an encoder is a GRU of its own.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from shaped_tf.models.config import ModelConfig
from shaped_tf.text import tokens

CUES = 7


class Source(NamedTuple):
    """What the decoders attend to. Every field has the batch first."""

    style: Tensor
    pieces: Tensor
    shared_memory: Tensor
    memory: Tensor
    keys: Tensor
    form_logits: Tensor


class Branch(nn.Module):
    """A bidirectional encoder and its decoder."""

    def __init__(self, config: ModelConfig, units: int) -> None:
        super().__init__()
        self.concat = config.bridge == "concat"
        width, depth = config.embedding_width, config.depth
        self.encoder = nn.ModuleList(
            nn.ModuleList(nn.GRU(inputs, units, batch_first=True) for _ in range(2))
            for inputs in [width] + [2 * units] * (depth - 1)
        )
        self.decoder = nn.GRU(width, units * (1 + self.concat), depth, batch_first=True)

    def encode(self, hidden: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Gives the memory, and the decoder's first state as `[batch, depth, units]`."""
        rows, time = torch.arange(len(hidden)), torch.arange(hidden.shape[1])
        order = torch.where(time < lengths[:, None], lengths[:, None] - 1 - time, time)
        order, states = (order + rows[:, None] * len(time)).flatten(), []

        def reverse(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, order).view(values.shape)

        for onward, back in self.encoder:
            forward, backward = onward(hidden)[0], reverse(back(reverse(hidden))[0])
            hidden = torch.cat([forward, backward], -1)
            ends = forward[rows, lengths - 1], backward[:, 0]
            states.append(torch.cat(ends, -1) if self.concat else ends[0] + ends[1])
        return hidden, torch.stack(states, 1)

    def decode(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Runs `[rows, time, width]` inputs."""
        outputs, state = self.decoder(inputs, state.transpose(0, 1).contiguous())
        return outputs, state.transpose(0, 1)


class TorchShaped(nn.Module):
    """`Shaped`, without dropout or label smoothing."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = c = config
        width, forms, styles = c.embedding_width, c.forms, len(c.styles)
        self.pieces, self.forms = nn.Embedding(c.vocab_size, width), nn.Embedding(forms, width)
        self.shared = Branch(c, c.shared_units)
        self.private = nn.ModuleList(Branch(c, c.private_units) for _ in c.styles)
        memory = 2 * (c.shared_units + c.private_units)
        state = memory if c.bridge == "concat" else memory // 2
        sizes = {
            "classifier/hidden": (4 * styles * c.private_units, c.classifier_units),
            "classifier/logits": (c.classifier_units, styles),
            "attention/w_a": (memory, c.attention_units, False),
            "attention/u_a": (state, c.attention_units, False),
            "output/hidden": (memory + state, width),
            "output/projection": (width, width),
            "output/form_logits": (width, forms),
        }
        shapes = {
            "attention/v_a": (c.attention_units, 1),
            "output/piece_bias": (c.vocab_size,),
            "output/form_bias": (c.vocab_size, forms),
        }
        if c.copy:
            sizes["copy/reader"] = (2 * c.shared_units, width, False)
            sizes["copy/cue_weights"] = (state, CUES)
            sizes["copy/gate"] = (width + CUES, 1)
            sizes["copy/state_forms"] = (width + CUES, forms)
            sizes["copy/memory_forms"] = (memory, forms)
            shapes["copy/kept_form"] = (forms, forms)
        self.dense = nn.ModuleDict({name: nn.Linear(*size) for name, size in sizes.items()})
        self.plain = nn.ParameterDict({name: torch.zeros(s) for name, s in shapes.items()})

    @torch.no_grad()
    def load(self, weights: Mapping[str, np.ndarray]) -> "TorchShaped":
        """Takes the weights of a model directory."""
        w = {name: torch.from_numpy(np.array(array)) for name, array in weights.items()}
        self.pieces.weight.copy_(w["embedding/pieces/embeddings"])
        self.forms.weight.copy_(w["embedding/forms"])
        for name, layer in self.dense.items():
            layer.weight.copy_(w[f"{name}/kernel"].T)
            if layer.bias is not None:
                layer.bias.copy_(w[f"{name}/bias"])
        for name, parameter in self.plain.items():
            parameter.copy_(w[name])
        for kind, branches in (("shared", [self.shared]), ("private", self.private)):
            for index, branch in enumerate(branches):
                for layer, both in enumerate(branch.encoder):
                    for direction, gru in enumerate(both):
                        _load_gru(gru, 0, w, f"{kind}/encoder/gru_{layer}", (index, direction))
                    _load_gru(branch.decoder, layer, w, f"{kind}/decoder/gru_{layer}", (index, 0))
        return self

    def embed(self, ids: Tensor) -> Tensor:
        forms, width = self.config.forms, self.config.embedding_width
        return (self.pieces(ids // forms) + self.forms(ids % forms)) * width**0.5

    def encode(self, ids: Tensor, style: Tensor) -> tuple[Source, Tensor, Tensor, Tensor]:
        """Gives the source, the shared and private decoders' first states, and style logits."""
        lengths, rows = (ids > 0).sum(1), torch.arange(len(ids))
        embedded = self.embed(ids)
        shared_memory, shared = self.shared.encode(embedded, lengths)
        memories, states = map(
            torch.stack,
            zip(*(branch.encode(embedded, lengths) for branch in self.private), strict=True),
        )
        mean = (memories * (ids > 0)[..., None]).sum(2) / lengths[:, None]
        ends = (memories[:, :, 0] + memories[:, rows, lengths - 1]) / 2
        features = torch.cat([mean, ends], -1).transpose(0, 1).flatten(1)
        logits = self.dense["classifier/logits"](self.dense["classifier/hidden"](features).relu())

        memory = torch.cat([memories[style, rows], shared_memory], -1)
        pieces = ids // self.config.forms
        forms = self.plain["output/form_bias"][pieces]
        if self.config.copy:
            forms = forms + self.dense["copy/memory_forms"](memory)
            forms = forms + self.plain["copy/kept_form"][ids % self.config.forms]
        keys = self.dense["attention/w_a"](memory)
        source = Source(style, pieces, shared_memory, memory, keys, forms)
        return source, shared, states[style, rows], logits

    def run_decoders(
        self, inputs: Tensor, style: Tensor, shared: Tensor, private: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Gives Eq. 5 for `[rows, time, width]` inputs, and the two new states."""
        outputs, shared = self.shared.decode(inputs, shared)
        groups = [(z, (style == z).nonzero()[:, 0]) for z in style.unique().tolist()]
        ran = [self.private[z].decode(inputs[rows], private[rows]) for z, rows in groups]
        order = torch.cat([rows for _, rows in groups]).argsort()
        own, private = (torch.cat(parts)[order] for parts in zip(*ran, strict=True))
        return torch.cat([own, outputs], -1), shared, private

    def read(self, occurrences: Tensor, source: Source) -> Tensor:
        shares = occurrences / occurrences.sum(-1, keepdim=True).clamp(min=1)
        return self.dense["copy/reader"](shares @ source.shared_memory)

    def attend(self, states: Tensor, cues: Tensor | None, source: Source) -> tuple[Tensor, ...]:
        """Gives the hidden layer and, with copying, the gate, copy shares and copy form logits."""
        mixed = torch.tanh(self.dense["attention/u_a"](states)[:, :, None] + source.keys[:, None])
        scores = mixed @ self.plain["attention/v_a"][:, 0]
        if cues is not None:
            scores = scores + (self.dense["copy/cue_weights"](states)[:, :, None] @ cues)[:, :, 0]
        attention = scores.masked_fill(source.pieces[:, None] == tokens.PAD, -1e9).softmax(-1)
        joined = torch.cat([attention @ source.memory, states], -1)
        hidden = self.dense["output/projection"](self.dense["output/hidden"](joined).relu())
        if cues is None:
            return (hidden,)
        seen = torch.cat([hidden, (cues @ attention[..., None])[..., 0]], -1)
        gate = self.dense["copy/gate"](seen).sigmoid()
        return hidden, gate, (1 - gate) * attention, self.dense["copy/state_forms"](seen)

    def piece_logits(self, hidden: Tensor) -> Tensor:
        return functional.linear(hidden, self.pieces.weight, self.plain["output/piece_bias"])

    def forward(self, source_ids: Tensor, target: Tensor, style: Tensor) -> Tensor:
        """Gives Eq. 10, averaged over pairs."""
        forms = self.config.forms
        source, shared, private, style_logits = self.encode(source_ids, style)
        previous = functional.pad(target[:, :-1], (1, 0), value=tokens.START * forms)
        inputs, cues = self.embed(previous), None
        if self.config.copy:
            occurrences, cues = _follow(source.pieces, previous // forms)
            inputs = inputs + self.read(occurrences, source)
        states, _, _ = self.run_decoders(inputs, style, shared, private)
        hidden, *pointer = self.attend(states, cues, source)

        real = target != tokens.PAD
        piece, form = target[real] // forms, target[real] % forms
        form_logits = self.dense["output/form_logits"](hidden[real])
        loss = functional.cross_entropy(self.piece_logits(hidden[real]), piece, reduction="none")
        loss = loss + functional.cross_entropy(
            form_logits + self.plain["output/form_bias"][piece], form, reduction="none"
        )
        if pointer:
            gate, shares, state_forms = pointer
            copied = copied_forms(shares, state_forms, source, (target // forms)[..., None])
            copied = copied[real][:, 0].gather(1, form[:, None])[:, 0]
            loss = -torch.log(gate[real][:, 0] * torch.exp(-loss) + copied + 1e-30)
        return loss.sum() / len(target) + functional.cross_entropy(style_logits, style)


def copied_forms(shares: Tensor, state_forms: Tensor, source: Source, pieces: Tensor) -> Tensor:
    """Gives the probability of copying `[batch, queries, count]` pieces in each form."""
    by_state, by_source = state_forms.softmax(-1), source.form_logits.softmax(-1)
    shares = shares / (by_state @ by_source.transpose(1, 2)).clamp(min=1e-15)
    held = (pieces[..., None] == source.pieces[:, None, None]) * shares[:, :, None]
    return (held.flatten(1, 2) @ by_source).view(*pieces.shape, -1) * by_state[:, :, None]


def shifted(values: Tensor, by: int) -> Tensor:
    return functional.pad(values, (by, 0))[..., :-by]


def cues_of(match: Tensor, pair: Tensor, triple: Tensor, used: Tensor, passed: Tensor) -> Tensor:
    """Stacks the copy mechanism's cues before the last axis."""
    gone = passed.flip(-1).cumsum(-1).flip(-1).clamp(max=1)
    follows = [shifted(run, 1) for run in (match, pair, triple)]
    return torch.stack([*follows, shifted(match, 2), used, passed, gone], -2)


def _follow(source: Tensor, written: Tensor) -> tuple[Tensor, Tensor]:
    match = (written[:, :, None] == source[:, None]).float()
    pair = match * functional.pad(match, (1, 0, 1, 0))[:, :-1, :-1]
    triple = match * functional.pad(pair, (1, 0, 1, 0))[:, :-1, :-1]
    used, passed = (run.cumsum(1).clamp(max=1) for run in (match, pair))
    return match + 8 * pair + 64 * triple, cues_of(match, pair, triple, used, passed)


def _load_gru(
    gru: nn.GRU, layer: int, weights: Mapping[str, Tensor], name: str, place: tuple[int, int]
) -> None:
    kernel, recurrent, bias = (
        weights[f"{name}/{part}"][place] for part in ("kernel", "recurrent_kernel", "bias")
    )
    parts = {
        "weight_ih": kernel.T,
        "weight_hh": recurrent.T,
        "bias_ih": bias[0],
        "bias_hh": bias[1],
    }
    for part, values in parts.items():
        update, reset, candidate = values.chunk(3)  # PyTorch puts the reset gate first.
        getattr(gru, f"{part}_l{layer}").copy_(torch.cat([reset, update, candidate]))
