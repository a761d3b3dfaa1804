// Starts a run of a suite, and shows how far it has come.

import { events, fieldsOf, keep, kept, send, stoppable } from "./api.js";
import { dropZone, withFiles } from "./files.js";

const form = document.getElementById("eval");
const [problem, progress] = [form.querySelector(".problem"), document.getElementById("progress")];
const key = `eval ${location.search}`;
const { texts, files } = kept(key) ?? { texts: {}, files: JSON.parse(form.dataset.files) };
const failed = ({ message }) => (problem.textContent = message);

function changed() {
  for (const { name, value } of form.querySelectorAll("[name]:not([type=checkbox])")) texts[name] = value;
  keep(key, { texts, files });
  problem.replaceChildren();
}

for (const [name, value] of Object.entries(texts)) form.elements[name].value = value;
form.addEventListener("input", changed);

/** A suite goes into the text area, where it can be changed. */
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
  } catch (refusal) {
    if (!signal.aborted) failed(refusal);
  }
  onbeforeunload = null;
  progress.hidden = true;
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  run();
});
