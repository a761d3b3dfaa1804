// Starts an evaluation run and shows its progress.

import { events, fieldsOf, loadState, saveState, send, stoppable } from "./api.js";
import { dropZone, withUploadRetry } from "./files.js";

const form = document.getElementById("eval");
const errorMessage = form.querySelector(".form-error");
const progress = document.getElementById("progress");
const storageKey = `eval ${location.search}`;
const { texts, files } = loadState(storageKey) ?? { texts: {}, files: JSON.parse(form.dataset.files) };
const onError = ({ message }) => (errorMessage.textContent = message);

function onChange() {
  for (const { name, value } of form.querySelectorAll("[name]:not([type=checkbox])")) texts[name] = value;
  saveState(storageKey, { texts, files });
  errorMessage.replaceChildren();
}

for (const [name, value] of Object.entries(texts)) form.elements[name].value = value;
form.addEventListener("input", onChange);

/** If `file` is a suite, loads it into the text area for editing and returns true. */
async function interceptFile(file) {
  if (!/\.ya?ml$/i.test(file.name)) return false;
  const { suite, name } = form.elements;
  const text = new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
  if (!/^[\s{]*"?(cases|tests)"?:/m.test(text)) return false;
  if (suite.value.trim() && !confirm(form.dataset.confirm)) return true;
  suite.value = text;
  if (name.value.split("/").pop() !== file.name) name.value = file.name;
  onChange();
  return true;
}

dropZone(form.querySelector(".drop"), files, { onChange, onError, interceptFile });

const run = stoppable(form.querySelector("button.primary"), async (signal) => {
  errorMessage.replaceChildren();
  progress.hidden = false;
  onbeforeunload = (event) => event.preventDefault();
  try {
    const response = await withUploadRetry(files, () => send("POST /console/eval", { ...fieldsOf(form), files }, { signal }));
    for await (const { done, total, id } of events(response, "id")) {
      if (id) {
        onbeforeunload = null;
        return location.assign(`/evals/${id}`);
      }
      Object.assign(progress.querySelector("progress"), { max: total, value: done });
      progress.querySelector("output").value = `${done} / ${total}`;
    }
  } catch (error) {
    if (!signal.aborted) onError(error);
  }
  onbeforeunload = null;
  progress.hidden = true;
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  run();
});
