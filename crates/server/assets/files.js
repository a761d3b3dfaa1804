// File uploads. Each file is uploaded once and then referred to by its ID.

import { element, send } from "./api.js";

/** The maximum number of attempts at a request, since each attempt may reach a different replica. */
const TRIES = 6;

const ENCODINGS = ["utf-8", "gbk", "big5", "shift_jis", "euc-kr", "windows-1252", "utf-16le"];

const BINARY = /\.(pdf|docx|pptx|xlsx?|ods|png|jpe?g|webp|gif)$/i;

const contents = new Map();

const upload = (id) => send(`PUT /console/uploads/${id}`, contents.get(id));

/** Runs `request`. If the server is missing an upload, uploads `files` again and retries. */
export async function withFiles(files, request) {
  for (let tries = 1; ; tries += 1) {
    try {
      return await request();
    } catch (error) {
      const known = files.filter(({ id }) => contents.has(id));
      if (error.code !== "upload-missing" || known.length === 0 || tries === TRIES) throw error;
      await Promise.all(known.map(({ id }) => upload(id)));
    }
  }
}

function chip(file, words, changed, remove) {
  const item = element("li", "");
  item.append(element("span", "", file.name));
  if (!BINARY.test(file.name)) {
    const choice = Object.assign(element("select", ""), { title: words.encoding });
    choice.append(...ENCODINGS.map((name) => new Option(name, name, false, name === file.encoding)));
    choice.addEventListener("change", () => {
      file.encoding = choice.selectedIndex ? choice.value : null;
      changed();
    });
    item.append(choice);
  }
  const button = Object.assign(element("button", "plain", "×"), { type: "button", ariaLabel: `${words.remove} ${file.name}` });
  button.addEventListener("click", remove);
  item.append(button);
  return item;
}

/**
 * Makes `zone` maintain the list `files`. Calls `changed` after each change, and `failed` if an upload fails.
 * Skips any file for which `claims` returns true.
 */
export function dropZone(zone, files, { changed, failed, claims }) {
  const list = zone.querySelector("ul");
  const picker = zone.querySelector("input");
  const remove = (file) => {
    files.splice(files.indexOf(file), 1);
    picker.focus();
    show();
    changed();
  };
  const show = () => list.replaceChildren(...files.map((file) => chip(file, list.dataset, changed, () => remove(file))));
  const add = async (dropped) => {
    zone.ariaBusy = true;
    try {
      for (const content of dropped) {
        if (await claims?.(content)) continue;
        const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
        contents.set(id, content);
        await upload(id);
        const same = files.findIndex(({ name }) => name === content.name);
        files.splice(same < 0 ? files.length : same, 1, { id, name: content.name });
        show();
        changed();
      }
    } catch (error) {
      failed(error);
    }
    zone.ariaBusy = null;
  };
  picker.addEventListener("change", () => {
    add([...picker.files]);
    picker.value = "";
  });
  zone.addEventListener("dragover", () => zone.classList.add("over"));
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", ({ dataTransfer }) => {
    zone.classList.remove("over");
    add([...dataTransfer.files]);
  });
  show();
}

// Without this, a file dropped outside a drop zone would replace the page.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
