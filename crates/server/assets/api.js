// Sends requests to the server, and converts forms to JSON.

/** An error from the server, or a failure to reach it. `place` is the source location in a prompt file. */
export class ApiError extends Error {
  constructor({ code, message, place }) {
    super(place ? `${place.file}:${place.line}: ${message}` : message);
    this.code = code;
  }
}

/** Calls `route`, such as `POST /v1/prompts`, and returns the response. Throws an `ApiError` on failure. */
export async function send(route, body, { signal, headers } = {}) {
  const [method, path] = route.split(" ");
  const messages = document.body.dataset;
  const response = await fetch(path, {
    method,
    signal,
    headers: { "x-cuecard-console": "1", ...headers },
    body: body instanceof Blob ? body : JSON.stringify(body),
  }).catch((failure) => {
    throw signal?.aborted ? failure : new ApiError({ code: "offline", message: messages.offline });
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: { message: `HTTP ${response.status}` } }));
  throw new ApiError(error.code === "unauthorized" ? { ...error, message: messages.signedOut } : error);
}

/** Yields the server-sent events of `response`, ending with the one that has the field `lastField`. */
export async function* events(response, lastField) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let buffer = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const completeEvents = (buffer + part.value).split("\n\n");
    buffer = completeEvents.pop();
    for (const line of completeEvents) {
      const event = JSON.parse(line.slice("data: ".length));
      if (event.error) throw new ApiError(event.error);
      yield event;
      if (lastField in event) return;
    }
  }
  throw new ApiError({ code: "offline", message: document.body.dataset.offline });
}

/** Parsers for the text of a form control, selected by its `data-as` attribute. */
const PARSERS = {
  json: JSON.parse,
  list: (text) => text.split(/[\s,，]+/).filter(Boolean),
  words: (text) => text.trim().split(/\s+/),
};

function valueOf(control) {
  if (control.type === "checkbox") return control.checked;
  if (control.type === "number") return control.valueAsNumber;
  const text = control.type === "textarea" ? control.value : control.value.trim();
  return (PARSERS[control.dataset.as] ?? String)(text);
}

/** Returns the non-blank fields of `form`. A name like `arms.a` sets a map key, and `range.0` a list item. */
export function fieldsOf(form) {
  const fields = {};
  for (const control of form.querySelectorAll("[name]")) {
    if (control.value.trim() === "") continue;
    const [name, key] = control.name.split(".");
    if (key === undefined) {
      fields[name] = valueOf(control);
    } else {
      fields[name] ??= /^\d/.test(key) ? [] : {};
      fields[name][key] = valueOf(control);
    }
  }
  return fields;
}

/** Returns a handler that starts `work` with an abort signal, or aborts it if it is already running. */
export function stoppable(button, work) {
  const startLabel = button.textContent;
  let running;
  return async () => {
    if (running) return running.abort();
    running = new AbortController();
    button.textContent = button.dataset.stop;
    try {
      await work(running.signal);
    } finally {
      running = undefined;
      button.textContent = startLabel;
    }
  };
}

/** Returns the value saved in session storage under `key`, or null. */
export const loadState = (key) => JSON.parse(sessionStorage.getItem(key));

/** Saves `value` across reloads. If it is too large to save, the user must confirm leaving the page. */
export function saveState(key, value) {
  try {
    sessionStorage.setItem(key, JSON.stringify(value));
  } catch {
    onbeforeunload = (event) => event.preventDefault();
  }
}

/** Creates an element with the given class and text content. */
export function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}
