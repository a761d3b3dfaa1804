// Starts an evaluation run and shows its progress.

import { events, fieldsOf, loadState, saveState, send, stoppable } from "./api.js";
import { dropZone, withFiles } from "./files.js";

const form = document.getElementById("eval");
const problem = form.querySelector(".problem");
const progress = document.getElementById("progress");
const key = `eval ${location.search}`;
const { texts, files } = loadState(key) ?? { texts: {}, files: JSON.parse(form.dataset.files) };
const failed = ({ message }) => (problem.textContent = message);

function changed() {
  for (const { name, value } of form.querySelectorAll("[name]:not([type=checkbox])")) texts[name] = value;
  saveState(key, { texts, files });
  problem.replaceChildren();
}

for (const [name, value] of Object.entries(texts)) form.elements[name].value = value;
form.addEventListener("input", changed);

/** If `file` is a suite, loads it into the text area for editing and returns true. */
async function claims(file) {
  if (!/\.ya?ml$/i.test(file.name)) return false;
  const { suite, name } = form.elements;
  const text = new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
  if (!/^[\s{]*"?(cases|tests)"?:/m.test(text)) return false;
  if (suite.value.trim() && !confirm(form.dataset.ask)) return true;
  suite.value = text;
  if (name.value.split("/").pop() !== file.name) name.value = file.name;
  changed();
  return true;
}

dropZone(form.querySelector(".drop"), files, { changed, failed, claims });

const run = stoppable(form.querySelector("button.primary"), async (signal) => {
  problem.replaceChildren();
  progress.hidden = false;
  onbeforeunload = (event) => event.preventDefault();
  try {
    const response = await withFiles(files, () => send("POST /console/eval", { ...fieldsOf(form), files }, { signal }));
    for await (const { done, total, id } of events(response, "id")) {
      if (id) {
        onbeforeunload = null;
        return location.assign(`/evals/${id}`);
      }
      Object.assign(progress.querySelector("progress"), { max: total, value: done });
      progress.querySelector("output").value = `${done} / ${total}`;
    }
  } catch (error) {
    if (!signal.aborted) failed(error);
  }
  onbeforeunload = null;
  progress.hidden = true;
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  run();
});
