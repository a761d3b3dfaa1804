// The playground. It holds the draft and asks the server to compile it after every change.

import { element, events, loadState, saveState, send, stoppable } from "./api.js";
import { Editor } from "./editor.js";
import { dropZone, withUploadRetry } from "./files.js";
import { Pane } from "./pane.js";

const SMALLEST_WINDOW = 256;

const byId = (id) => document.getElementById(id);
const initialState = JSON.parse(byId("playground").dataset.initialState);
const slider = byId("slider");
const windowInput = byId("window");
const panes = [...document.querySelectorAll(".pane")].map((root) => new Pane(root));
const shownPanes = () => panes.filter(({ root }) => !root.hidden);

// A draft survives a reload, and its inputs carry over to the prompt's next version.
const promptKey = `prompt ${initialState.keys[0]}`;
const inputsKey = `inputs ${initialState.keys[1]}`;
const original = JSON.stringify(initialState.prompt);
const draft = { prompt: loadState(promptKey) ?? initialState.prompt, inputs: loadState(inputsKey) ?? initialState.inputs };
const { values, uploads } = draft.inputs;
let currentFile = draft.prompt.main;
let formHtml = "";
/** The context window that the user chose, or null to use the prompt's. */
let chosenWindow = null;
let largestWindow = 128000;

const editor = new Editor(byId("text"), byId("lines"), (text) => {
  draft.prompt.files[currentFile] = text;
  onDraftChange();
});

function openFile(name) {
  const { main, files } = draft.prompt;
  // The user removes a fragment by emptying it and switching to another file.
  if (currentFile !== name && currentFile !== main && files[currentFile] === "") delete files[currentFile];
  currentFile = name;
  const tab = (path) => {
    const button = Object.assign(element("button", "", path), { ariaPressed: path === currentFile });
    button.addEventListener("click", () => {
      openFile(path);
      byId("text").focus();
    });
    return button;
  };
  byId("files").replaceChildren(...[main, ...Object.keys(files).filter((path) => path !== main)].map(tab));
  editor.show(files[currentFile]);
  highlightDiagnostics();
}

/** Highlights the lines of the open file that have a diagnostic, unless the pane shows a published version. */
function highlightDiagnostics() {
  const locations = panes[0].choice.reference ? [] : [...panes[0].diagnosticsBox.querySelectorAll(".location")];
  const inFile = locations.filter(({ dataset }) => dataset.file === currentFile);
  editor.showDiagnostics(inFile.map(({ dataset, title }) => ({ line: Number(dataset.line), message: title, isError: "error" in dataset })));
}

/** Shows one form with the inputs of all visible panes, without duplicates. */
function showForm() {
  const html = shownPanes().map((pane) => pane.form ?? "").join("");
  if (html === formHtml) return;
  formHtml = html;
  byId("inputs").innerHTML = html;
  const seen = new Set();
  for (const input of byId("inputs").querySelectorAll("[data-input]")) {
    if (seen.has(input.dataset.input)) input.remove();
    seen.add(input.dataset.input);
  }
  for (const control of byId("inputs").querySelectorAll("[name]")) {
    control.value = Object.hasOwn(values, control.name) ? values[control.name] : "";
  }
  for (const zone of byId("inputs").querySelectorAll(".drop")) {
    const { name } = zone.dataset;
    if (!Object.hasOwn(uploads, name)) uploads[name] = [];
    const added = () => {
      // The form was rebuilt while the file was uploading.
      if (!zone.isConnected) formHtml = "";
      onDraftChange();
    };
    dropZone(zone, uploads[name], { onChange: added, onError: (error) => panes[0].showError(error) });
  }
}

/** The slider is logarithmic, because context windows range from hundreds of tokens to a million. */
function showWindow({ now: currentTokens, most: maxTokens }) {
  largestWindow = maxTokens;
  if (document.activeElement !== windowInput) windowInput.value = currentTokens;
  if (document.activeElement !== slider) slider.value = (slider.max * Math.log(currentTokens / SMALLEST_WINDOW)) / Math.log(maxTokens / SMALLEST_WINDOW);
  slider.ariaValueText = currentTokens;
}

function chooseWindow(tokens) {
  chosenWindow = tokens;
  byId("reset-window").hidden = tokens === null;
  refresh();
}

function sendDraft(route, pane, signal) {
  const body = { ...draft, ...pane.choice, window: chosenWindow };
  return withUploadRetry(Object.values(uploads).flat(), () => send(route, body, { signal }));
}

async function compile(pane) {
  try {
    const preview = await (await sendDraft("POST /console/preview", pane)).json();
    pane.show(preview);
    pane.form = preview.form ?? pane.form;
    showForm();
    if (pane !== panes[0]) return;
    const { name, version } = (!pane.choice.reference && preview.identity) || {};
    byId("identity").textContent = [name, version].filter(Boolean).join("@");
    if (preview.window) showWindow(preview.window);
    highlightDiagnostics();
  } catch (error) {
    pane.showError(error);
  }
}

/** Only one compilation runs at a time. Changes made in the meantime go into the next one. */
let needsCompile = false;
async function refresh() {
  needsCompile = true;
  for (const pane of panes) pane.markOutdated();
  if (byId("playground").ariaBusy) return;
  byId("playground").ariaBusy = true;
  while (needsCompile) {
    needsCompile = false;
    await Promise.all(shownPanes().map(compile));
  }
  byId("playground").ariaBusy = null;
}

function onDraftChange() {
  byId("revert").hidden = JSON.stringify(draft.prompt) === original;
  refresh();
  saveState(promptKey, draft.prompt);
  saveState(inputsKey, draft.inputs);
}

const run = stoppable(byId("run"), (signal) => {
  const start = (pane) => async () => events(await sendDraft("POST /console/run", pane, signal), "html");
  return Promise.all(shownPanes().map((pane) => pane.stream(start(pane), signal)));
});

byId("run").addEventListener("click", run);
byId("playground").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run();
});

byId("inputs").addEventListener("input", ({ target }) => {
  if (!target.name) return;
  values[target.name] = target.value;
  onDraftChange();
});

slider.addEventListener("input", () => {
  const tokens = SMALLEST_WINDOW * (largestWindow / SMALLEST_WINDOW) ** (slider.value / slider.max);
  const rounded = Math.min(Number(tokens.toPrecision(3)), largestWindow);
  windowInput.value = rounded;
  chooseWindow(rounded);
});
windowInput.addEventListener("input", () => {
  const tokens = windowInput.valueAsNumber;
  chooseWindow(tokens >= 1 ? Math.min(Math.round(tokens), 1e9) : null);
});
byId("reset-window").addEventListener("click", () => chooseWindow(null));

byId("compare").addEventListener("change", ({ target }) => {
  panes[1].root.hidden = !target.checked;
  byId("playground").classList.toggle("comparing", target.checked);
  refresh();
});

for (const pane of panes) {
  const { root, diagnosticsBox } = pane;
  pane.part("summary").addEventListener("change", ({ target }) => {
    pane.request = target.selectedIndex;
    refresh();
  });
  root.querySelector(".choice").addEventListener("change", refresh);
  diagnosticsBox.addEventListener("click", ({ target: { dataset } }) => {
    if (!dataset.line || !Object.hasOwn(draft.prompt.files, dataset.file)) return;
    openFile(dataset.file);
    editor.goTo(Number(dataset.line));
  });
}

byId("revert").addEventListener("click", ({ target }) => {
  if (!confirm(target.dataset.confirm)) return;
  draft.prompt = JSON.parse(original);
  openFile(draft.prompt.main);
  onDraftChange();
});

byId("add-file").addEventListener("submit", ({ target }) => {
  const path = target.elements.path.value.trim();
  if (!Object.hasOwn(draft.prompt.files, path)) draft.prompt.files[path] = "";
  openFile(path);
  onDraftChange();
});

const publishForm = byId("publish").querySelector("form");
// Listen in the capture phase, so that this runs before the form is sent.
byId("publish").addEventListener(
  "submit",
  () => {
    publishForm.elements.main.value = draft.prompt.main;
    publishForm.elements.files.value = JSON.stringify(draft.prompt.files);
  },
  { capture: true },
);
publishForm.addEventListener("done", ({ detail: { name, version } }) => {
  sessionStorage.removeItem(promptKey);
  saveState(`inputs ${name}`, draft.inputs);
  saveState("playground", `?${new URLSearchParams({ prompt: `${name}@${version}` })}`);
});

openFile(currentFile);
byId("revert").hidden = JSON.stringify(draft.prompt) === original;
refresh();
