// The playground. It holds the draft and asks the server to compile it after every change.

import { element, events, loadState, saveState, send, stoppable } from "./api.js";
import { Editor } from "./editor.js";
import { dropZone, withFiles } from "./files.js";
import { Pane } from "./pane.js";

const SMALLEST_WINDOW = 256;

const byId = (id) => document.getElementById(id);
const opening = JSON.parse(byId("playground").dataset.initialState);
const slider = byId("slider");
const exact = byId("window");
const panes = [...document.querySelectorAll(".pane")].map((root) => new Pane(root));
const shownPanes = () => panes.filter(({ root }) => !root.hidden);

// A draft survives a reload, and its inputs carry over to the prompt's next version.
const promptKey = `prompt ${opening.keys[0]}`;
const inputsKey = `inputs ${opening.keys[1]}`;
const original = JSON.stringify(opening.prompt);
const draft = { prompt: loadState(promptKey) ?? opening.prompt, inputs: loadState(inputsKey) ?? opening.inputs };
const { values, uploads } = draft.inputs;
let file = draft.prompt.main;
let form = "";
let chosenWindow = null;
let largestWindow = 128000;

const editor = new Editor(byId("text"), byId("lines"), (text) => {
  draft.prompt.files[file] = text;
  changed();
});

function openFile(name) {
  const { main, files } = draft.prompt;
  // The user removes a fragment by emptying it and switching to another file.
  if (file !== name && file !== main && files[file] === "") delete files[file];
  file = name;
  const tab = (path) => {
    const button = Object.assign(element("button", "", path), { ariaPressed: path === file });
    button.addEventListener("click", () => {
      openFile(path);
      byId("text").focus();
    });
    return button;
  };
  byId("files").replaceChildren(...[main, ...Object.keys(files).filter((path) => path !== main)].map(tab));
  editor.show(files[file]);
  markLines();
}

function markLines() {
  const places = panes[0].choice.reference ? [] : [...panes[0].found.querySelectorAll(".place")];
  const inFile = places.filter(({ dataset }) => dataset.file === file);
  editor.mark(inFile.map(({ dataset, title }) => ({ line: Number(dataset.line), message: title, isError: "error" in dataset })));
}

/** Shows one form with the inputs of all visible panes, without duplicates. */
function showForm() {
  const html = shownPanes().map((pane) => pane.form ?? "").join("");
  if (html === form) return;
  byId("inputs").innerHTML = form = html;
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
      if (!zone.isConnected) form = "";
      changed();
    };
    dropZone(zone, uploads[name], { changed: added, failed: (error) => panes[0].fail(error) });
  }
}

/** The slider is logarithmic, because context windows range from hundreds of tokens to a million. */
function showWindow({ now, most }) {
  largestWindow = most;
  if (document.activeElement !== exact) exact.value = now;
  if (document.activeElement !== slider) slider.value = (slider.max * Math.log(now / SMALLEST_WINDOW)) / Math.log(most / SMALLEST_WINDOW);
  slider.ariaValueText = now;
}

function chooseWindow(tokens) {
  chosenWindow = tokens;
  byId("own-window").hidden = tokens === null;
  refresh();
}

function ask(route, pane, signal) {
  const body = { ...draft, ...pane.choice, window: chosenWindow };
  return withFiles(Object.values(uploads).flat(), () => send(route, body, { signal }));
}

async function compile(pane) {
  try {
    const shown = await (await ask("POST /console/preview", pane)).json();
    pane.show(shown);
    pane.form = shown.form ?? pane.form;
    showForm();
    if (pane !== panes[0]) return;
    const { name, version } = (!pane.choice.reference && shown.identity) || {};
    byId("identity").textContent = [name, version].filter(Boolean).join("@");
    if (shown.window) showWindow(shown.window);
    markLines();
  } catch (error) {
    pane.fail(error);
  }
}

/** Only one compilation runs at a time. Changes made in the meantime go into the next one. */
let isDue = false;
async function refresh() {
  isDue = true;
  for (const pane of panes) pane.outdate();
  if (byId("playground").ariaBusy) return;
  byId("playground").ariaBusy = true;
  while (isDue) {
    isDue = false;
    await Promise.all(shownPanes().map(compile));
  }
  byId("playground").ariaBusy = null;
}

function changed() {
  byId("revert").hidden = JSON.stringify(draft.prompt) === original;
  refresh();
  saveState(promptKey, draft.prompt);
  saveState(inputsKey, draft.inputs);
}

const run = stoppable(byId("run"), (signal) => {
  const start = (pane) => async () => events(await ask("POST /console/run", pane, signal), "html");
  return Promise.all(shownPanes().map((pane) => pane.stream(start(pane), signal)));
});

byId("run").addEventListener("click", run);
byId("playground").addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run());

byId("inputs").addEventListener("input", ({ target }) => {
  if (!target.name) return;
  values[target.name] = target.value;
  changed();
});

slider.addEventListener("input", () => {
  const tokens = SMALLEST_WINDOW * (largestWindow / SMALLEST_WINDOW) ** (slider.value / slider.max);
  chooseWindow((exact.value = Math.min(Number(tokens.toPrecision(3)), largestWindow)));
});
exact.addEventListener("input", () => chooseWindow(exact.valueAsNumber >= 1 ? Math.min(Math.round(exact.valueAsNumber), 1e9) : null));
byId("own-window").addEventListener("click", () => chooseWindow(null));

byId("compare").addEventListener("change", ({ target }) => {
  panes[1].root.hidden = !target.checked;
  byId("playground").classList.toggle("comparing", target.checked);
  refresh();
});

for (const pane of panes) {
  const { root, found } = pane;
  pane.part("summary").addEventListener("change", ({ target }) => {
    pane.request = target.selectedIndex;
    refresh();
  });
  root.querySelector(".choice").addEventListener("change", refresh);
  found.addEventListener("click", ({ target: { dataset } }) => {
    if (!dataset.line || !Object.hasOwn(draft.prompt.files, dataset.file)) return;
    openFile(dataset.file);
    editor.goTo(Number(dataset.line));
  });
}

byId("revert").addEventListener("click", ({ target }) => {
  if (!confirm(target.dataset.ask)) return;
  draft.prompt = JSON.parse(original);
  openFile(draft.prompt.main);
  changed();
});

byId("add-file").addEventListener("submit", ({ target }) => {
  const path = target.elements.path.value.trim();
  if (!Object.hasOwn(draft.prompt.files, path)) draft.prompt.files[path] = "";
  openFile(path);
  changed();
});

const publishing = byId("publish").querySelector("form");
// Listen in the capture phase, so that this runs before the form is sent.
byId("publish").addEventListener(
  "submit",
  () => {
    publishing.elements.main.value = draft.prompt.main;
    publishing.elements.files.value = JSON.stringify(draft.prompt.files);
  },
  { capture: true },
);
publishing.addEventListener("done", ({ detail: { name, version } }) => {
  sessionStorage.removeItem(promptKey);
  saveState(`inputs ${name}`, draft.inputs);
  saveState("playground", `?${new URLSearchParams({ prompt: `${name}@${version}` })}`);
});

openFile(file);
byId("revert").hidden = JSON.stringify(draft.prompt) === original;
refresh();
