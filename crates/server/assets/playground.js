// The playground: holds the draft, and has the server compile it on every change.

import { element, events, send, stoppable } from "./api.js";
import { Editor } from "./editor.js";
import { dropZone, withFiles } from "./files.js";
import { Pane } from "./pane.js";

const SMALLEST_WINDOW = 256;

const byId = (id) => document.getElementById(id);
const { opening } = byId("playground").dataset;
const [slider, exact] = [byId("slider"), byId("window")];
const panes = [...document.querySelectorAll(".pane")].map((root) => new Pane(root));
const shownPanes = () => panes.filter(({ root }) => !root.hidden);

// A draft outlives a reload, under what it was opened from.
const key = `draft ${opening}`;
const draft = JSON.parse(sessionStorage.getItem(key) ?? opening);
const { values, uploads } = draft.inputs;
const original = JSON.stringify(JSON.parse(opening).prompt);
let [file, form, chosenWindow, largestWindow] = [draft.prompt.main, "", null, 128000];

const editor = new Editor(byId("text"), byId("lines"), (text) => {
  draft.prompt.files[file] = text;
  changed();
});

function openFile(name) {
  file = name;
  const { main, files } = draft.prompt;
  const tab = (own) => {
    const button = Object.assign(element("button", "", own), { ariaPressed: own === file });
    button.addEventListener("click", () => {
      openFile(own);
      byId("text").focus();
    });
    return button;
  };
  byId("files").replaceChildren(...[main, ...Object.keys(files).filter((own) => own !== main)].map(tab));
  editor.show(files[file]);
  markLines();
}

function markLines() {
  const places = panes[0].choice.reference ? [] : [...panes[0].found.querySelectorAll(".place")];
  const own = places.filter(({ dataset }) => dataset.file === file);
  editor.mark(own.map(({ dataset, title }) => ({ line: Number(dataset.line), message: title, isError: "error" in dataset })));
}

function showForm(html) {
  byId("inputs").innerHTML = form = html;
  for (const control of byId("inputs").querySelectorAll("[name]")) {
    control.value = Object.hasOwn(values, control.name) ? values[control.name] : "";
  }
  for (const zone of byId("inputs").querySelectorAll(".drop")) {
    const { name } = zone.dataset;
    if (!Object.hasOwn(uploads, name)) uploads[name] = [];
    dropZone(zone, uploads[name], { changed, failed: (refusal) => panes[0].fail(refusal) });
  }
}

/** The slider goes by ratios, since windows run from hundreds of tokens to a million. */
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
    if (pane !== panes[0]) return;
    if (shown.form && shown.form !== form) showForm(shown.form);
    if (shown.window) showWindow(shown.window);
    markLines();
  } catch (refusal) {
    pane.fail(refusal);
  }
}

/** One compile is under way at a time, and all that is typed meanwhile goes into the next. */
let isDue = false;
async function refresh() {
  isDue = true;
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
  try {
    sessionStorage.setItem(key, JSON.stringify(draft));
  } catch {
    // It is too large to outlive a reload, so leaving the page must ask.
    onbeforeunload = (event) => event.preventDefault();
  }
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

for (const { root, found } of panes) {
  root.querySelector(".choice").addEventListener("change", refresh);
  found.addEventListener("click", ({ target: { dataset } }) => {
    if (!dataset.line || !Object.hasOwn(draft.prompt.files, dataset.file)) return;
    openFile(dataset.file);
    editor.goTo(Number(dataset.line));
  });
}

byId("revert").addEventListener("click", () => {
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
// On the way down, so that it comes before the form is sent.
byId("publish").addEventListener(
  "submit",
  () => {
    publishing.elements.main.value = draft.prompt.main;
    publishing.elements.files.value = JSON.stringify(draft.prompt.files);
  },
  { capture: true },
);
publishing.addEventListener("done", () => sessionStorage.removeItem(key));

openFile(file);
changed();
