// Leads, headlines and style names reach the page only as text nodes, never as markup.
const $ = (id) => document.getElementById(id);
const percent = (share) => `${Math.round(100 * share)}%`;
const model = fetch("page.json").then((response) => response.json());
let styles = [];

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

async function predict(signature_name, instances) {
  const url = `v1/models/${encodeURIComponent((await model).model_name)}:predict`;
  const response = await fetch(url, { method: "POST", body: JSON.stringify({ signature_name, instances }) });
  const body = await response.json();
  if (!response.ok) throw new Error(body.error);
  return body.predictions;
}

// Runs `task` after a pause in the input. `current()` turns false once a later run has been asked for.
function debounced(task) {
  let latest = 0;
  return () => {
    const mine = ++latest;
    const current = () => mine === latest;
    setTimeout(async () => {
      if (!current()) return;
      try {
        await task(current);
        $("error").hidden = true;
      } catch (error) {
        Object.assign($("error"), { textContent: error.message, hidden: false });
      }
    }, 200);
  };
}

// Groups the positions of `tokens` by the word of `text` that each belongs to. A character that is
// spelled in bytes has empty tokens, so the words themselves come from the text.
function words(text, tokens) {
  const groups = [];
  tokens.forEach((token, i) => {
    if (!groups.length || token.startsWith(" ")) groups.push([]);
    groups.at(-1).push(i);
  });
  const written = text.trim().split(/\s+/);
  return written.slice(0, groups.length).map((word, i) => ({ word, places: groups[i] }));
}

function spaced(nodes) {
  return nodes.flatMap((node, i) => (i ? [" ", node] : [node]));
}

// An export of format 1 gives no confidence.
function verdict(row) {
  if (!row.confidence) return "";
  if (row.unfamiliar) return "The model was not trained on this language.";
  const unsupported = row.unsupported[0].filter(Boolean).join(", ");
  return `Confidence ${percent(row.confidence[0])}${unsupported && `. Unsupported: ${unsupported}`}`;
}

function styleCard(name, row, source) {
  const attention = row.attention[0];
  const spans = words(row.headlines[0], row.headline_tokens[0]).map(({ word, places }) => {
    const span = element("span", { tabIndex: 0 }, word);
    span.onmouseenter = span.onfocus = () => {
      document.querySelector(".chosen")?.classList.remove("chosen");
      span.classList.add("chosen");
      const weights = source.map((from) =>
        places.reduce((sum, i) => from.places.reduce((s, j) => s + (attention[i][j] ?? 0), sum), 0));
      const total = weights.reduce((a, b) => a + b, 1e-9);
      source.forEach((from, i) => from.span.style.setProperty("--weight", (weights[i] / total).toFixed(3)));
    };
    return span;
  });
  return element("article", { className: "card" },
    element("h3", {}, name), element("p", { className: "headline", dir: "auto" }, ...spaced(spans)),
    element("p", { className: "verdict" }, verdict(row)));
}

const blend = debounced(async (current) => {
  const sliders = [...$("sliders").querySelectorAll("input")];
  const style_weights = sliders.map((slider) => slider.valueAsNumber);
  const total = style_weights.reduce((a, b) => a + b, 0);
  sliders.forEach((slider, i) => { slider.nextSibling.textContent = percent(total && style_weights[i] / total); });
  const [row] = await predict("blend", [{ text: $("lead").value, style_weights }]);
  if (current()) $("blended").textContent = row.headline;
});

function showSliders(names) {
  if (JSON.stringify(names) === JSON.stringify(styles)) return;
  styles = names;
  $("sliders").replaceChildren(...names.flatMap((name, i) => [
    element("label", { htmlFor: `weight-${i}` }, name),
    element("input", { id: `weight-${i}`, type: "range", min: 0, max: 100, value: 50, oninput: blend }),
    element("output"),
  ]));
}

const update = debounced(async (current) => {
  const text = $("lead").value;
  if (!text.trim()) {
    $("results").hidden = true;
    return;
  }
  const [{ style_names: names, style_probs: probs }] = await predict("classify", [{ text }]);
  const [rows, [mixed]] = await Promise.all([
    predict("alternatives", names.map((style) => ({ text, style }))),
    predict("serving_default", [text]),
  ]);
  if (!current()) return;
  const source = words(rows[0].passage ?? text, rows[0].source_tokens).map((w) => ({ ...w, span: element("span", {}, w.word) }));
  $("source").replaceChildren(...spaced(source.map((from) => from.span)));
  $("styles").replaceChildren(...names.map((name, i) => styleCard(name, rows[i], source)));
  $("bars").replaceChildren(...names.flatMap((name, i) => [
    element("span", {}, name),
    element("progress", { value: probs[i], ariaLabel: name }),
    element("output", {}, percent(probs[i])),
  ]));
  $("mixed").textContent = mixed.headline;
  $("results").hidden = false;
  showSliders(names);
  blend();
});

$("lead").oninput = update;
model.then(({ model_name }) => { $("model").textContent = model_name; });
update();
