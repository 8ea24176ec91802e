"""The baseline's batched beam search, for a known style.

It has shaped_tf's length penalty, n-gram blocking and stopping rule, and drops finished rows. It
leaves out the check for whole words, prefixes and character budgets.
"""

import torch
from torch import Tensor
from torch.nn import functional

from shaped_tf.decoding.config import DecodeOptions
from shaped_tf.text import tokens
from speed.torch_model import Source, TorchShaped, copied_forms, cues_of, shifted

_IMPOSSIBLE = -1e9


@torch.inference_mode()
def beam_search(
    model: TorchShaped, ids: Tensor, style: Tensor, penalty: Tensor, options: DecodeOptions
) -> Tensor:
    """Gives each row's best headline as `[batch, max_length]` tokens."""
    beams, forms, batch = options.beam_size, model.config.forms, len(ids)
    source, shared, private, _ = model.encode(ids, style)
    state = [x[:, None].expand(-1, beams, -1, -1) for x in (shared, private)]
    state.append(torch.zeros(batch, beams, 4, ids.shape[1]))
    written = torch.full([batch, beams, 1], tokens.START * forms)
    log_prob = torch.full([batch, beams], _IMPOSSIBLE)
    log_prob[:, 0] = 0
    rows = torch.arange(batch)
    finished = torch.full([batch, min(options.beam_patience, beams)], _IMPOSSIBLE)
    results = torch.zeros(batch, options.max_length, dtype=torch.long)

    for step in range(options.max_length + 1):
        pieces, log_probs, state = _step(model, source, written, state, options)
        if step >= options.min_length:
            ended = (log_prob + log_probs[:, :, 0, 0]) / (step + 1) ** penalty[:, None]
            score, beam = ended.max(1)
            better = score > finished[:, 0]
            results[rows[better], :step] = written[better, beam[better], 1:]
            finished = torch.cat([finished, ended], 1).topk(finished.shape[1]).values

        total = log_prob[:, :, None, None] + log_probs[:, :, 1:]
        log_prob, chosen = total.flatten(1).topk(beams)
        last = pieces[:, :, 1:].flatten(1).gather(1, chosen // forms) * forms + chosen % forms
        parents = torch.arange(len(rows))[:, None], chosen // total[0, 0].numel()
        written = torch.cat([written[parents], last[..., None]], 2)
        state = [part[parents] for part in state]

        going = log_prob[:, 0] / (step + 2) ** penalty >= finished[:, -1]
        if not going.any():
            break
        if not going.all():
            rows, finished, penalty, written, log_prob, *state = (
                x[going] for x in (rows, finished, penalty, written, log_prob, *state)
            )
            source = Source(*(x[going] for x in source))
    return results


def _step(
    model: TorchShaped, source: Source, written: Tensor, state: list[Tensor], options: DecodeOptions
) -> tuple[Tensor, Tensor, list[Tensor]]:
    """Gives END and the likeliest pieces, the log-probability of each form, and the new state."""
    batch, beams, _ = written.shape
    history = written // model.config.forms
    shared, private, trail = state
    match = (history[:, :, -1:] == source.pieces[:, None]).float()
    pair, triple = (match[:, :, None] * shifted(trail[:, :, :2], 1)).unbind(2)
    used, passed = torch.maximum(trail[:, :, 2], match), torch.maximum(trail[:, :, 3], pair)
    inputs = model.embed(written[:, :, -1]) + model.read(match + 8 * pair + 64 * triple, source)
    ran = model.run_decoders(
        inputs.flatten(0, 1)[:, None],
        source.style.repeat_interleave(beams),
        shared.flatten(0, 1),
        private.flatten(0, 1),
    )
    states, shared, private = (x.unflatten(0, (batch, beams)) for x in ran)
    cues = cues_of(match, pair, triple, used, passed)
    hidden, gate, shares, state_forms = model.attend(states[:, :, 0], cues, source)

    vocabulary = model.piece_logits(hidden).softmax(-1).mul_(gate)
    probs = vocabulary.scatter_add(2, source.pieces[:, None].expand_as(shares), shares)
    probs[..., : tokens.END + 1] = -1
    if (n := options.no_repeat_ngram) and history.shape[2] > n:
        grams = history[:, :, 1:].unfold(2, n, 1)
        repeats = (grams[..., :-1] == history[:, :, None, history.shape[2] - n + 1 :]).all(-1)
        probs.scatter_(2, grams[..., -1] * repeats, -1)
    pieces = functional.pad(probs.topk(2 * beams).indices, (1, 0), value=tokens.END)

    form_logits = model.dense["output/form_logits"](hidden)[:, :, None]
    by_form = (form_logits + model.plain["output/form_bias"][pieces]).softmax(-1)
    by_form *= vocabulary.gather(2, pieces)[..., None]
    by_form += copied_forms(shares, state_forms, source, pieces)
    trail = torch.stack([match, pair, used, passed], 2)
    return pieces, torch.log(by_form + 1e-30), [shared, private, trail]
