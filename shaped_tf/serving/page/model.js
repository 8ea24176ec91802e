// Calls to the server. Each fails with a message that an editor can act on.
import { $ } from "./dom.js";

const PATIENCE_SECONDS = 60;

async function call(url, body, signal) {
  const stop = new AbortController();
  const timer = setTimeout(() => stop.abort(), 1000 * PATIENCE_SECONDS);
  signal?.addEventListener("abort", () => stop.abort());
  const request = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const token = $("token").value.replace(/[^!-~]/g, "");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  let response, text;
  try {
    response = await fetch(url, { ...request, headers, signal: stop.signal });
    text = await response.text();
  } catch {
    throw new Error(stop.signal.aborted
      ? `The server gave no answer in ${PATIENCE_SECONDS} seconds.` : "The server cannot be reached.");
  } finally {
    clearTimeout(timer);
  }
  $("access").hidden = response.status !== 401;
  if (response.status === 401) throw new Error(token ? "That access token is wrong." : "This server needs its access token.");
  let answer;
  try {
    answer = JSON.parse(text);
  } catch {  // A proxy's error page.
    throw new Error(`The server is not available (HTTP ${response.status}).`);
  }
  if (!response.ok) throw new Error(answer?.error ?? `The server refused (HTTP ${response.status}).`);
  return answer;
}

export class Model {
  static async open(signal) {
    const model = new Model();
    model.name = (await call(`page.json${location.search}`, null, signal)).model_name;
    model.url = `v1/models/${encodeURIComponent(model.name)}`;
    const { metadata } = await call(`${model.url}/metadata`, null, signal);
    model.hasControls = "suggest" in metadata.signature_def.signature_def;
    model.styles = (await model.predict("classify", [{ text: "" }], signal))[0].style_names;
    return model;
  }

  async predict(signature_name, instances, signal) {
    return (await call(`${this.url}:predict`, { signature_name, instances }, signal)).predictions;
  }

  // Gives a row of `suggest` for each voice: a `style`, which is "" for the mixture, or `weights`.
  async suggest(text, voices, controls, signal) {
    if (!this.hasControls) return Promise.all(voices.map((voice) => this.#plain(text, voice, signal)));
    const written = ({ style, weights }) => style ?? this.styles.map((name, i) => `${name}=${weights[i]}`).join();
    return this.predict("suggest", voices.map((voice) => ({ text, style: written(voice), ...controls })), signal);
  }

  async #plain(text, { style, weights }, signal) {
    if (!weights) {
      const [row] = await this.predict("alternatives", [{ text, style }], signal);
      return { ...row, found: [true] };
    }
    const [row] = await this.predict("blend", [{ text, style_weights: weights }], signal);
    return { headlines: [row.headline], found: [true], style_probs: row.style_probs };
  }
}
