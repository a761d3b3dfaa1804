// Calls to the server, and forms as their JSON.

export class Refusal extends Error {
  constructor({ code, message, place }) {
    super(place ? `${place.file}:${place.line}: ${message}` : message);
    this.code = code;
  }
}

/** The response to `route`, such as `POST /v1/prompts`. It throws a `Refusal` unless that is a success. */
export async function send(route, body, { signal, headers } = {}) {
  const [method, path] = route.split(" ");
  const words = document.body.dataset;
  const response = await fetch(path, {
    method,
    signal,
    headers: { "x-cuecard-console": "1", ...headers },
    body: body instanceof Blob ? body : JSON.stringify(body),
  }).catch((failure) => {
    throw signal?.aborted ? failure : new Refusal({ code: "offline", message: words.offline });
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: { message: `HTTP ${response.status}` } }));
  throw new Refusal(error.code === "unauthorized" ? { ...error, message: words.signedOut } : error);
}

/** Each server-sent event of `response`, up to the one that has the field `last`. */
export async function* events(response, last) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const whole = (rest + part.value).split("\n\n");
    rest = whole.pop();
    for (const line of whole) {
      const event = JSON.parse(line.slice("data: ".length));
      if (event.error) throw new Refusal(event.error);
      yield event;
      if (last in event) return;
    }
  }
  throw new Refusal({ code: "offline", message: document.body.dataset.offline });
}

const READERS = {
  json: JSON.parse,
  list: (text) => text.split(/[\s,，]+/).filter(Boolean),
  words: (text) => text.trim().split(/\s+/),
};

function valueOf(control) {
  if (control.type === "checkbox") return control.checked;
  if (control.type === "number") return control.valueAsNumber;
  const text = control.type === "textarea" ? control.value : control.value.trim();
  return (READERS[control.dataset.as] ?? String)(text);
}

/** The fields of `form` that are not blank. `arms.a` is a key of a map, and `range.0` an item of a list. */
export function fieldsOf(form) {
  const fields = {};
  for (const control of form.querySelectorAll("[name]")) {
    if (control.value.trim() === "") continue;
    const [name, key] = control.name.split(".");
    if (key === undefined) fields[name] = valueOf(control);
    else (fields[name] ??= /^\d/.test(key) ? [] : {})[key] = valueOf(control);
  }
  return fields;
}

/** Makes `button` start `work`, which is given a signal, and stop it while that runs. */
export function stoppable(button, work) {
  const start = button.textContent;
  let running;
  return async () => {
    if (running) return running.abort();
    running = new AbortController();
    button.textContent = button.dataset.stop;
    try {
      await work(running.signal);
    } finally {
      running = undefined;
      button.textContent = start;
    }
  };
}

/** What the tab has kept under `key`, if anything. */
export const kept = (key) => JSON.parse(sessionStorage.getItem(key));

/** Keeps `value` over a reload. If it is too large for that, leaving the page asks first. */
export function keep(key, value) {
  try {
    sessionStorage.setItem(key, JSON.stringify(value));
  } catch {
    onbeforeunload = (event) => event.preventDefault();
  }
}

/** An element that holds `text` as text. */
export function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}
