// Behaviour shared by every page: forms, dialogs, local times, the language, the theme and the session.

import { element, fieldsOf, loadState, saveState, send } from "./api.js";

const root = document.documentElement;

function savePreference(name, value) {
  document.cookie = `cuecard_${name}=${value}; path=/; max-age=31536000; samesite=lax`;
}

/** Replaces each `{name}` in `template` with the URL-encoded result of `take(name)`. */
function fillTemplate(template, valueFor) {
  return template.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(valueFor(name)));
}

/** Sets a form's `expect` to the version that the page shows for the chosen label. */
function setExpectedVersion(form) {
  const { expect, label } = form.elements;
  if (!expect) return;
  const versions = new Map(Object.entries(JSON.parse(expect.dataset.labels)));
  expect.value = versions.get(label.value.trim()) ?? "none";
}

/** Sends `form` to its `data-api` route, saves any warnings for the next page, and then navigates or reloads. */
async function submit(form) {
  setExpectedVersion(form);
  const fields = fieldsOf(form);
  const route = fillTemplate(form.dataset.api, (name) => {
    const value = fields[name];
    delete fields[name];
    return value;
  });
  const result = await (await send(route, fields)).json();
  const parts = [result, result.promoted, ...(result.labels ?? [])];
  const warnings = parts.flatMap((part) => part?.warnings ?? []);
  saveState("notices", warnings.map((warning) => warning.message));
  form.dispatchEvent(new CustomEvent("done", { detail: result }));
  if (form.dataset.redirect) location.assign(fillTemplate(form.dataset.redirect, (name) => result[name]));
  else location.reload();
}

for (const form of document.querySelectorAll("form[data-api]")) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const button = form.querySelector("button.primary");
    button.disabled = true;
    await submit(form).catch((error) => {
      form.querySelector(".form-error").textContent = error.message;
      // A field with `data-for` is revealed by the error that it can resolve.
      for (const extraField of form.querySelectorAll("[data-for]")) {
        if (extraField.dataset.for === error.code) extraField.hidden = false;
      }
    });
    button.disabled = false;
  });
}

// A button with `data-open` opens that dialog, and its other data attributes fill in the dialog's fields.
for (const button of document.querySelectorAll("[data-open]")) {
  button.addEventListener("click", () => {
    const { open, ...values } = button.dataset;
    const dialog = document.getElementById(open);
    const form = dialog.querySelector("form");
    form.reset();
    form.querySelector(".form-error")?.replaceChildren();
    for (const extraField of form.querySelectorAll("[data-for]")) extraField.hidden = true;
    for (const [name, value] of Object.entries(values)) form.elements[name].value = value;
    dialog.showModal();
  });
}

for (const button of document.querySelectorAll("[data-close]")) {
  button.addEventListener("click", () => button.closest("dialog").close());
}

for (const message of loadState("notices") ?? []) {
  document.getElementById("notices").append(element("p", "notice warning", message));
}
sessionStorage.removeItem("notices");

// On a narrow screen, the style sheet shows each cell beside its heading, which it reads from `data-heading`.
for (const list of document.querySelectorAll("main > .card > .table:has(thead th:first-child)")) {
  const headings = [...list.querySelectorAll("th")].map((heading) => heading.textContent);
  list.classList.add("list");
  for (const cell of list.querySelectorAll("td")) if (headings[cell.cellIndex]) cell.dataset.heading = headings[cell.cellIndex];
}

// The navigation link to the playground reopens the prompt that was last open there.
if (document.getElementById("playground")) saveState("playground", location.search);
document.querySelector('nav [href="/"]')?.setAttribute("href", `/${loadState("playground") ?? ""}`);

const timeFormat = new Intl.DateTimeFormat(root.lang, { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });
for (const time of document.querySelectorAll("time")) {
  time.title = time.textContent;
  time.textContent = timeFormat.format(new Date(time.dateTime));
}

document.querySelector("[data-lang]").addEventListener("click", ({ currentTarget }) => {
  savePreference("lang", currentTarget.dataset.lang);
  location.reload();
});

document.getElementById("theme").addEventListener("click", () => {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  savePreference("theme", root.dataset.theme);
});

document.getElementById("sign-out")?.addEventListener("click", async () => {
  sessionStorage.clear();
  await send("DELETE /console/session").finally(() => location.reload());
});

const signIn = document.getElementById("sign-in");
signIn?.addEventListener("submit", async (event) => {
  event.preventDefault();
  // Keys contain only printable ASCII, and other characters are not valid in a header.
  const key = document.getElementById("key").value.trim().replace(/[^ -~]/g, "?");
  try {
    await send("POST /console/session", {}, { headers: { authorization: `Bearer ${key}` } });
    location.reload();
  } catch ({ code, message }) {
    signIn.querySelector(".form-error").textContent = ["unauthorized", "forbidden"].includes(code) ? signIn.dataset.invalidKey : message;
  }
});

// The demo's sign-in link has the key in the URL fragment, which browsers never send to the server.
if (location.hash.startsWith("#key=")) {
  const key = location.hash.slice("#key=".length);
  history.replaceState(null, "", location.pathname + location.search);
  if (signIn) {
    document.getElementById("key").value = key;
    signIn.requestSubmit();
  }
}
