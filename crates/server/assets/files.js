// File uploads. Each file is uploaded once and then referred to by its ID.

import { element, send } from "./api.js";

/** The maximum number of attempts at a request, since each attempt may reach a different replica. */
const MAX_ATTEMPTS = 6;

const ENCODINGS = ["utf-8", "gbk", "big5", "shift_jis", "euc-kr", "windows-1252", "utf-16le"];

const BINARY_EXTENSIONS = /\.(pdf|docx|pptx|xlsx?|ods|png|jpe?g|webp|gif)$/i;

/** The content of each file that was added on this page, by upload ID. */
const contents = new Map();

const upload = (id) => send(`PUT /console/uploads/${id}`, contents.get(id));

/** Runs `request`. If the server is missing an upload, uploads `files` again and retries. */
export async function withUploadRetry(files, request) {
  for (let attempt = 1; ; attempt += 1) {
    try {
      return await request();
    } catch (error) {
      const resendable = files.filter(({ id }) => contents.has(id));
      if (error.code !== "upload-missing" || resendable.length === 0 || attempt === MAX_ATTEMPTS) throw error;
      await Promise.all(resendable.map(({ id }) => upload(id)));
    }
  }
}

/** Creates the list item for `file`, with a button that removes it and, for a text file, a choice of encoding. */
function fileChip(file, labels, onChange, remove) {
  const item = element("li", "");
  item.append(element("span", "", file.name));
  if (!BINARY_EXTENSIONS.test(file.name)) {
    const encodingSelect = Object.assign(element("select", ""), { title: labels.encoding });
    encodingSelect.append(...ENCODINGS.map((name) => new Option(name, name, false, name === file.encoding)));
    encodingSelect.addEventListener("change", () => {
      file.encoding = encodingSelect.selectedIndex ? encodingSelect.value : null;
      onChange();
    });
    item.append(encodingSelect);
  }
  const button = Object.assign(element("button", "plain", "×"), { type: "button", ariaLabel: `${labels.remove} ${file.name}` });
  button.addEventListener("click", remove);
  item.append(button);
  return item;
}

/**
 * Makes `zone` maintain the list `files`. Calls `onChange` after each change, and `onError` if an upload fails.
 * Skips any file for which `interceptFile` returns true.
 */
export function dropZone(zone, files, { onChange, onError, interceptFile }) {
  const list = zone.querySelector("ul");
  const picker = zone.querySelector("input");
  const remove = (file) => {
    files.splice(files.indexOf(file), 1);
    picker.focus();
    show();
    onChange();
  };
  const show = () => list.replaceChildren(...files.map((file) => fileChip(file, list.dataset, onChange, () => remove(file))));
  const add = async (dropped) => {
    zone.ariaBusy = true;
    try {
      for (const content of dropped) {
        if (await interceptFile?.(content)) continue;
        const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
        contents.set(id, content);
        await upload(id);
        const existingIndex = files.findIndex(({ name }) => name === content.name);
        files.splice(existingIndex < 0 ? files.length : existingIndex, 1, { id, name: content.name });
        show();
        onChange();
      }
    } catch (error) {
      onError(error);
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
