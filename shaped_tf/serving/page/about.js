// Saying what the model is for and what its styles are, and finding an example that suits it.
import { $, counted, element } from "./dom.js";
import { model } from "./model.js";

// The models that come with shaped_tf. One that was trained from them has all their styles too.
const SHIPPED = [
  {
    purpose: "Writes a headline for a news story or a press release in English.",
    example: {
      text: "Norpel's city council voted on Tuesday to reopen the harbour bridge to cyclists in May, " +
        "ending a two-year closure for repairs that cost $14 million.",
      headline: "Norpel to reopen harbour bridge to cyclists",
    },
    styles: {
      broadsheet: "More context, in Title Case",
      press: "A press release's title",
      short: "A few words",
      tabloid: "A longer line",
      wire: "The plain facts, as a news agency gives them",
    },
  },
  {
    purpose: "Writes the title of a security advisory from its description of the flaw.",
    example: {
      text: "The Acme Forms plugin for WordPress is vulnerable to SQL Injection via the 'order' " +
        "parameter in all versions up to, and including, 2.4.1 due to insufficient escaping.",
      headline: "Acme Forms <= 2.4.1 - SQL Injection",
    },
    styles: {
      github: "GitHub's security advisories",
      go: "The Go vulnerability database",
      kev: "CISA's catalogue of Known Exploited Vulnerabilities",
      linux: "The Linux kernel's advisories",
      nuclei: "The templates of the Nuclei scanner",
      patchstack: "Patchstack's WordPress advisories",
      rustsec: "The RustSec database of Rust advisories",
      vuldb: "The VulDB database",
      wordfence: "Wordfence's WordPress advisories",
      wpscan: "WPScan's WordPress advisories",
    },
  },
];
const TUTORIAL_EXAMPLE = {
  text: "The city of Norpel will sell its museum for $42 million, mayor Kinbar said on Friday.",
  headline: "Norpel sells museum for $42 million",
};

const shipped = () => SHIPPED.find(({ styles }) => Object.keys(styles).every((style) => model.styles.includes(style)));

export function describeStyle(style) {
  const own = (table) => (Object.hasOwn(table, style) ? table[style] : undefined);
  const words = own(model.target_words);
  return own(shipped()?.styles ?? {}) ?? (words ? `Headlines of about ${counted(Math.round(words), "word")}` : "");
}

export const styleLabel = (style) => [style, describeStyle(style)].filter(Boolean).join(": ");

export function introduce() {
  const learned = model.pairs ? `the ${counted(model.pairs, "text")}` : "the texts";
  const purpose = shipped()?.purpose ?? `Writes a headline for a text like ${learned} that it learned from.`;
  $("purpose").textContent = `${purpose} It knows ${counted(model.styles.length, "house style")}.`;
  $("model").textContent = model.name === "default" ? "" : model.name;
  $("style-list").replaceChildren(...model.styles.map((style) => element("li", {}, styleLabel(style))));
}

// For anyone's own model, it is the example whose usual kind of headline the model scores highest.
// Its confidence in its own headline would not do: that can be high for a text of the wrong kind.
export async function example() {
  if (shipped()) return shipped().example.text;
  const examples = [TUTORIAL_EXAMPLE, ...SHIPPED.map((each) => each.example)];
  const rows = await model.predict("score", examples.map((each) => ({ ...each, style: "" }))).catch(() => [{ score: 0 }]);
  const scores = rows.map((row) => row.score);
  return examples[scores.indexOf(Math.max(...scores))].text;
}
