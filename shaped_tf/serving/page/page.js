// Opens the model, keeps the form across reloads, and passes each change on to what it affects.
import { example, introduce, styleLabel } from "./about.js";
import { openAccepted } from "./accepted.js";
import { blendWeights, buildBlend, showShares } from "./blend.js";
import { CONTROLS, showControlsInForce } from "./controls.js";
import { $, element } from "./dom.js";
import { model } from "./model.js";
import { asFile, lines, pastedRows } from "./pasted.js";
import { hasSheet, openFile, reopenSheet, showSheet } from "./sheet.js";
import { clearSingle, showSingle } from "./single.js";
import { recall, remember } from "./storage.js";
import { openUnsaved } from "./unsaved.js";

const FOLDS = ["more", "others", "blend", "reading", "controls"];

let opening;  // Settles once the model is known and the page is set up for it.
let displaced = "";  // The editor's own text, while an example stands in its place.
let shownExample = "";

const formKey = () => `shaped_tf form ${model.name}`;

function keepForm() {
  const values = Object.fromEntries(["text", "style", ...CONTROLS].map((id) => [id, $(id).value]));
  remember(formKey(), { values, displaced, shownExample, weights: blendWeights(), open: FOLDS.filter((id) => $(id).open) });
}

// What the editor has typed while the model was opening stands.
function restoreForm() {
  const form = recall(formKey());
  buildBlend(form?.weights);
  if (!form) return;
  for (const [id, value] of Object.entries(form.values)) $(id).value ||= value;
  if ($("style").selectedIndex < 0) $("style").value = "";
  for (const id of form.open) $(id).open = true;
  ({ displaced, shownExample } = form);
}

async function open() {
  await model.open();
  introduce();
  const option = (value, label) => element("option", { value }, label);
  $("style").replaceChildren(option("", "The model's choice"), ...model.styles.map((style) => option(style, styleLabel(style))));
  $("others").hidden = $("blend").hidden = model.styles.length < 2;
  $("more").hidden = !model.has_controls;
  $("old").hidden = model.has_controls;
  for (const id of CONTROLS) $(id).disabled = !model.has_controls;
  restoreForm();
  openAccepted();
  openUnsaved();
  await reopenSheet();
}

// Does something that needs the model, and shows why if either fails.
async function withModel(act) {
  try {
    opening ??= open().catch((error) => {
      opening = undefined;
      throw error;
    });
    await opening;
    $("failure").hidden = true;
    await act();
  } catch (error) {
    $("error").textContent = error.message;
    $("failure").hidden = false;
  }
}

const update = () => withModel(async () => {
  keepForm();
  showShares();
  showControlsInForce();
  $("restore").hidden = !displaced;
  $("lines").hidden = lines($("text").value).length < 2;
  if (!hasSheet()) return showSingle();
  clearSingle();
  showSheet();
});

function openRows(rows, pasted) {
  const { file, fields } = asFile(rows);
  withModel(() => openFile(file, fields, pasted));
}

$("example").onclick = () => withModel(async () => {
  const text = await example();
  if ($("text").value.trim() && $("text").value !== shownExample) displaced = $("text").value;
  $("text").value = shownExample = text;
  await update();
});
$("restore").onclick = () => {
  const current = $("text").value;
  $("text").value = displaced;
  displaced = current.trim() && current !== shownExample ? current : "";
  $("text").focus();
  update();
};

$("text").onpaste = (event) => {
  const rows = pastedRows(event.clipboardData);
  if (!rows) return;
  event.preventDefault();
  openRows(rows, event.clipboardData.getData("text/plain"));
};
$("lines").onclick = () => openRows([["text"], ...lines($("text").value)], $("text").value);
$("choose").onclick = () => $("file").click();
$("file").onchange = () => {
  const [file] = $("file").files;
  $("file").value = "";  // Or choosing the same file again would do nothing.
  if (file) withModel(() => openFile(file));
};

const hasFiles = (event) => event.dataTransfer.types.includes("Files");
document.ondragover = (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  document.body.classList.add("dropping");
};
document.ondragleave = () => document.body.classList.remove("dropping");
document.ondrop = (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  document.body.classList.remove("dropping");
  const [file, other] = event.dataTransfer.files;
  withModel(() => {
    if (other) throw new Error("Drop one file at a time.");
    return openFile(file);
  });
};

for (const id of ["text", "style", "controls", "mixer"]) $(id).oninput = update;
for (const id of FOLDS) $(id).addEventListener("toggle", update);
document.addEventListener("sheet", update);
$("retry").onclick = update;
$("token").onkeydown = (event) => { if (event.key === "Enter") update(); };
update();
