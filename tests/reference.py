"""The paper's equations in plain NumPy, one pair and one step at a time."""

import itertools

import numpy as np

START = 2


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


class Reference:
    def __init__(self, model):
        self.c = model.config
        self.w = {v.path: v.numpy().astype(np.float64) for v in model.weights}

    def dense(self, name, x):
        return x @ self.w[f"{name}/kernel"] + self.w.get(f"{name}/bias", 0)

    def embed(self, token):
        piece, form = divmod(token, self.c.forms)
        vector = self.w["embedding/pieces/embeddings"][piece] + self.w["embedding/forms"][form]
        return vector * self.c.embedding_width**0.5

    def gru(self, name, place, x, h):
        kernel, recurrent, bias = (
            self.w[f"{name}/{part}"][place] for part in ("kernel", "recurrent_kernel", "bias")
        )
        xz, xr, xc = np.split(x @ kernel + bias[0], 3)
        hz, hr, hc = np.split(h @ recurrent + bias[1], 3)
        z, r = sigmoid(xz + hz), sigmoid(xr + hr)
        return z * h + (1 - z) * np.tanh(xc + r * hc)

    def encode(self, kind, branch, source):
        """Eq. 3 and 4: H, and the decoder's first state."""
        xs, first = [self.embed(token) for token in source], []
        for layer in range(self.c.depth):
            runs = []
            for direction, sequence in enumerate((xs, xs[::-1])):
                states = [np.zeros(getattr(self.c, f"{kind}_units"))]
                for x in sequence:
                    name = f"{kind}/encoder/gru_{layer}"
                    states.append(self.gru(name, (branch, direction), x, states[-1]))
                runs.append(states[1:])
            xs = np.concatenate([runs[0], runs[1][::-1]], axis=1)
            ends = [run[-1] for run in runs]
            first.append(np.concatenate(ends) if self.c.bridge == "concat" else sum(ends))
        return xs, first

    def decoder_step(self, kind, branch, x, state):
        for layer in range(self.c.depth):
            x = state[layer] = self.gru(f"{kind}/decoder/gru_{layer}", (branch, 0), x, state[layer])
        return x

    def style_probs(self, source):
        """Fig. 3."""
        kind = self.c.classifier_input
        branches = len(self.c.styles) if kind == "private" else 1
        memories = [self.encode(kind, z, source)[0] for z in range(branches)]
        features = np.concatenate([[m.mean(0), (m[0] + m[-1]) / 2] for m in memories]).ravel()
        hidden = np.maximum(self.dense("classifier/hidden", features), 0)
        return softmax(self.dense("classifier/logits", hidden))

    def distributions(self, source, target, z):
        """Eq. 6: p(token | x, earlier target tokens, z) at each step, [time, tokens]."""
        forms = self.c.forms
        shared_memory, shared = self.encode("shared", 0, source)
        private_memory, private = self.encode("private", z, source)
        memory = np.concatenate([private_memory, shared_memory], axis=1)
        pieces = [token // forms for token in source]
        written, result = [], []
        for previous in [START * forms, *target[:-1]]:
            written.append(previous // forms)
            x = self.embed(previous)
            if self.c.copy:
                cues, occurrences = copy_cues(pieces, written)
                shares = occurrences / max(occurrences.sum(), 1)
                x = x + self.dense("copy/reader", shares @ shared_memory)
            own = self.decoder_step("private", z, x, private)
            s = np.concatenate([own, self.decoder_step("shared", 0, x, shared)])  # Eq. 5
            mixed = self.dense("attention/w_a", memory) + self.dense("attention/u_a", s)
            q = np.tanh(mixed) @ self.w["attention/v_a"][:, 0]  # Eq. 11
            if self.c.copy:
                q = q + cues @ self.dense("copy/cue_weights", s)
            alpha = softmax(q)  # Eq. 12
            context = alpha @ memory  # Eq. 13
            g = np.maximum(self.dense("output/hidden", np.concatenate([context, s])), 0)
            g = self.dense("output/projection", g)
            logits = self.w["embedding/pieces/embeddings"] @ g + self.w["output/piece_bias"]
            form_bias = self.w["output/form_bias"]
            p = softmax(logits)[:, None]  # Eq. 14
            p = p * softmax(self.dense("output/form_logits", g) + form_bias)
            if self.c.copy:
                seen = np.concatenate([g, alpha @ cues])
                gate = sigmoid(self.dense("copy/gate", seen))
                p *= gate
                for j, token in enumerate(source):
                    say = self.dense("copy/state_forms", seen) + form_bias[pieces[j]]
                    say += self.dense("copy/memory_forms", memory[j])
                    say += self.w["copy/kept_form"][token % forms]
                    p[pieces[j]] += (1 - gate) * alpha[j] * softmax(say)
            result.append(p.ravel())
        return np.array(result)

    def mixture(self, source, target, weights):
        """Eq. 8."""
        return sum(w * self.distributions(source, target, z) for z, w in enumerate(weights))


def copy_cues(pieces, written):
    def ends_at(j, n):
        return n <= len(written) and j - n + 1 >= 0 and pieces[j - n + 1 : j + 1] == written[-n:]

    pairs = set(itertools.pairwise(written))
    places = range(len(pieces))
    passed = [j > 0 and (pieces[j - 1], pieces[j]) in pairs for j in places]
    cues = [
        [
            *(ends_at(j - 1, n) for n in (1, 2, 3)),
            ends_at(j - 2, 1),
            pieces[j] in written,
            passed[j],
            any(passed[j:]),
        ]
        for j in places
    ]
    occurrences = [sum(8 ** (n - 1) * ends_at(j, n) for n in (1, 2, 3)) for j in places]
    return np.array(cues, float), np.array(occurrences, float)
