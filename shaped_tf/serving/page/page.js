// Reads the form, asks the model, and shows its answer. Whatever is on show answers the form as it is.
import { openAccepted } from "./accepted.js";
import { $, element, percent } from "./dom.js";
import { Model } from "./model.js";
import { suggestion } from "./suggestion.js";
import { showSource, split } from "./tracing.js";

const EXAMPLES = [
  {
    text: "The Acme Forms plugin for WordPress is vulnerable to SQL Injection via the 'order' " +
      "parameter in all versions up to, and including, 2.4.1 due to insufficient escaping.",
    headline: "Acme Forms <= 2.4.1 - SQL Injection",
  },
  {
    text: "The city of Norpel will sell its museum for $42 million, mayor Kinbar said on Friday.",
    headline: "Norpel sells museum for $42 million",
  },
];
const [ALL, MIXTURE, BLEND] = ["all", "mixture", "blend"];
const MOST_AT_ONCE = 12;  // With more styles, the page shows one at a time.
const PAUSE_MILLISECONDS = 300;

let model, request = new AbortController();
let answers = { question: "", rows: new Map() };
const sliders = () => [...$("sliders").querySelectorAll("input")];
const heaviest = (weights) => model.styles[weights.indexOf(Math.max(...weights))];

function showStyles() {
  const option = (value, label) => element("option", { value }, label);
  const few = model.styles.length <= MOST_AT_ONCE;
  $("style").replaceChildren(
    ...(few ? [option(ALL, "Every style")] : []), option(MIXTURE, "Let the model choose"),
    ...model.styles.map((name, i) => option(i, name)), option(BLEND, "Your blend"));
  $("sliders").replaceChildren(...model.styles.flatMap((name, i) => [
    element("label", { htmlFor: `weight-${i}` }, name),
    element("input", { id: `weight-${i}`, type: "range", step: 5, value: few ? 50 : 0 }),
    element("output"),
  ]));
  $("model").textContent = model.name;
  $("old").hidden = model.hasControls;
  for (const input of document.querySelectorAll(".fields input")) input.disabled = !model.hasControls;
  openAccepted(model.name);
}

function chosenVoices() {
  const weights = sliders().map((slider) => slider.valueAsNumber);
  const total = weights.reduce((a, b) => a + b, 0);
  sliders().forEach((slider, i) => { slider.nextSibling.textContent = percent(total && weights[i] / total); });
  const styles = model.styles.map((style) => ({ title: style, style }));
  const mixture = { title: "The model's choice", style: "" };
  const blend = { title: "Your blend", ...(total ? { weights } : { style: "", isUnset: true }) };
  const choice = $("style").value;
  $("blend").hidden = ![ALL, BLEND].includes(choice);
  return { [ALL]: [...styles, mixture, blend], [MIXTURE]: [mixture], [BLEND]: [blend] }[choice] ?? [styles[choice]];
}

function controls() {
  const invalid = $("request").querySelector("input:invalid");
  if (invalid) throw new Error(`${invalid.labels[0].textContent.trim()}: ${invalid.validationMessage}`);
  const number = (id, otherwise) => ($(id).value ? $(id).valueAsNumber : otherwise);
  return {
    max_chars: number("max_chars", 0), suggestions: number("suggestions", 0), style_strength: number("style_strength", -1),
    include: $("include").value, exclude: $("exclude").value, prefix: "",
  };
}

function card(voice, row, text, wanted) {
  const note = (className, words) => (words ? [element("p", { className }, words)] : []);
  const likely = model.styles.map((name, i) => [name, row.style_probs[i]]).filter(([, share]) => share >= 0.1);
  const mixed = `It reads the text as ${likely.map(([name, share]) => `${name} ${percent(share)}`).join(", ") || "no one style"}.`;
  const unmet = row.unmet?.filter(Boolean).join(", ");
  const ranks = row.found.flatMap((found, rank) => (found ? [rank] : []));
  const style = voice.style || heaviest(voice.weights ?? row.style_probs);
  return element("article", { className: "card" },
    element("h2", {}, voice.title),
    ...note("warning", voice.isUnset && "Every slider is at 0, so this is the model's own choice."),
    ...note("hint", voice.style === "" && mixed),
    ...note("warning", unmet && `Could not include: ${unmet}.`),
    ...ranks.map((rank) => suggestion(row, rank, text, style)),
    ...note("hint", ranks.length < wanted && "It found no more that differ."));
}

function show(text, voices, rows, wanted) {
  const [row] = rows;
  const read = showSource(row.passage ?? text, row.source_tokens), words = split(text).length;
  const notices = [
    (row.truncated || read < 0.9 * words) && `The model read ${read} of the text's ${words} words. They are shown below.`,
    row.unfamiliar && "The model was not trained on this language, so do not trust these headlines.",
  ].filter(Boolean).join(" ");
  Object.assign($("notice"), { textContent: notices, hidden: !notices });
  $("cards").replaceChildren(...voices.map((voice, i) => card(voice, rows[i], text, wanted)));
  $("results").hidden = false;
}

// Asks only for the voices that have no answer to this text yet, so a slider costs one search.
async function answer(signal) {
  if (!model) {
    model = await Model.open(signal);
    showStyles();
  }
  const text = $("lead").value, voices = chosenVoices(), asked = controls();
  if (!text.trim()) return;
  const question = JSON.stringify([text, asked]), key = (voice) => JSON.stringify(voice);
  if (question !== answers.question) answers = { question, rows: new Map() };
  const { rows } = answers, missing = voices.filter((voice) => !rows.has(key(voice)));
  if (missing.length) {
    (await model.suggest(text, missing, asked, signal)).forEach((row, i) => rows.set(key(missing[i]), row));
  }
  if (!signal.aborted) show(text, voices, voices.map((voice) => rows.get(key(voice))), asked.suggestions);
}

function setBusy(busy) {
  $("output").ariaBusy = busy;
  $("status").textContent = busy ? "Writing…" : "";
}

async function update() {
  request.abort();
  const { signal } = (request = new AbortController());
  $("results").hidden = true;
  $("cards").replaceChildren();
  setBusy(Boolean($("lead").value.trim()));
  if (model) chosenVoices();
  await new Promise((resume) => setTimeout(resume, PAUSE_MILLISECONDS));
  if (signal.aborted) return;
  const error = await answer(signal).then(() => null, (failure) => failure);
  if (signal.aborted) return;
  setBusy(false);
  $("failure").hidden = !error;
  $("error").textContent = error?.message ?? "";
}

// Offers the example whose usual kind of headline the model finds likelier.
$("example").onclick = async () => {
  const asked = EXAMPLES.map((example) => ({ ...example, style: "" }));
  const rows = await model?.predict("score", asked).catch(() => null);
  $("lead").value = EXAMPLES[rows && rows[0].log_prob > rows[1].log_prob ? 0 : 1].text;
  update();
};
$("request").oninput = $("retry").onclick = update;
$("token").onkeydown = (event) => { if (event.key === "Enter") update(); };
$("request").onsubmit = (event) => event.preventDefault();
update();
