// Calls to the server. Each fails with a message that an editor can act on.
import { $, percent } from "./dom.js";

const PATIENCE_SECONDS = 60;
const SHEET_PATIENCE_SECONDS = 600;

async function send(url, body, signal, seconds = PATIENCE_SECONDS) {
  const stop = new AbortController();
  const timer = setTimeout(() => stop.abort(), 1000 * seconds);
  const request = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const token = $("token").value.replace(/[^!-~]/g, "");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  let response, content;
  try {
    response = await fetch(url, { ...request, headers, signal: AbortSignal.any([stop.signal, signal].filter(Boolean)) });
    content = await response.blob();
  } catch {
    throw new Error(stop.signal.aborted ? `The server gave no answer in ${seconds} seconds.` : "The server cannot be reached.");
  } finally {
    clearTimeout(timer);
  }
  $("access").hidden = response.status !== 401;
  if (response.ok) return content;
  if (response.status === 401) throw new Error(token ? "That access token is wrong." : "This server needs its access token.");
  const answer = await content.text().then(JSON.parse).catch(() => null);  // It may be a proxy's error page.
  throw new Error(answer?.error ?? `The server is not available (HTTP ${response.status}).`);
}

async function call(...request) {
  const content = await send(...request);
  return content.text().then(JSON.parse).catch(() => { throw new Error("The server's answer cannot be read."); });
}

const listed = (padded) => padded?.filter(Boolean) ?? [];

// A voice is what a headline is asked to sound like: a style's name, "" for the model's choice, or
// a blend, which is an object with a weight for each of its styles.
export const voiceName = (voice) =>
  (typeof voice === "string" ? voice : Object.entries(voice).map(([style, weight]) => `${style}=${weight}`).join());

export const describeShares = (shares) => shares.map(([style, share]) => `${style} ${percent(share)}`).join(", ");

// The model that the page is for. `open` adds its name, and the server's description of it.
export const model = {
  async open(signal) {
    const { model_name: name } = await call(`page.json${location.search}`, null, signal);
    Object.assign(this, await call(`page/models/${encodeURIComponent(name)}`, null, signal), { name });
  },

  async predict(signature_name, instances, signal) {
    return (await call(`v1/models/${encodeURIComponent(this.name)}:predict`, { signature_name, instances }, signal)).predictions;
  },

  // Lists the styles that wrote in a voice, each with its share, the heaviest first.
  shares(voice, styleProbs) {
    let weights = typeof voice === "string" ? [[voice, 1]] : Object.entries(voice);
    if (voice === "") {
      const least = Math.min(this.min_style_weight, Math.max(...styleProbs));
      weights = this.styles.map((style, i) => [style, styleProbs[i]]).filter(([, weight]) => weight >= least);
    }
    const total = weights.reduce((sum, [, weight]) => sum + weight, 0);
    return weights.map(([style, weight]) => [style, weight / total]).filter(([, share]) => share > 0).sort((a, b) => b[1] - a[1]);
  },

  // Gives an answer for each voice: how the text was read, and the `offers` of a headline.
  async suggest(text, voices, controls, signal) {
    const rows = await (this.has_controls
      ? this.predict("suggest", voices.map((voice) => ({ text, style: voiceName(voice), ...controls })), signal)
      : Promise.all(voices.map((voice) => this.withoutControls(text, voice, signal))));
    return rows.map((row, i) => ({ ...row, offers: this.offers(text, voices[i], row) }));
  },

  offers(source, voice, row) {
    const shares = this.shares(voice, row.style_probs);
    return row.headlines.map((headline, rank) => ({
      source, shares, headline,
      asked: voiceName(voice),
      draft: row.drafts?.[rank] ?? "",
      confidence: row.confidence?.[rank],
      unsupported: listed(row.unsupported?.[rank]),
      unmet: listed(row.unmet),
      unfamiliar: row.unfamiliar,
      tokens: headline ? row.headline_tokens?.[rank] : undefined,
      attention: row.attention?.[rank],
    })).filter((offer, rank) => rank === 0 || row.found[rank] || offer.draft);
  },

  // An export of format 1 has no `suggest`.
  async withoutControls(text, voice, signal) {
    if (typeof voice === "string") {
      const [row] = await this.predict("alternatives", [{ text, style: voice }], signal);
      return { ...row, found: [true] };
    }
    const [row] = await this.predict("blend", [{ text, style_weights: this.styles.map((style) => voice[style] ?? 0) }], signal);
    return { headlines: [row.headline], found: [true], style_probs: row.style_probs };
  },

  async check(text, headline, style, signal) {
    if (!this.has_check) return { unsupported: [], unmet: [] };
    const [row] = await this.predict("check", [{ text, headline, style }], signal);
    return { confidence: row.confidence, unsupported: listed(row.unsupported), unmet: listed(row.unmet) };
  },

  sheet(action, body, signal) {
    const url = `page/models/${encodeURIComponent(this.name)}:${action}`;
    return (action === "file" ? send : call)(url, body, signal, SHEET_PATIENCE_SECONDS);
  },
};
