// A text area layered over a copy of its lines, which shows line numbers, syntax colours and diagnostics.

import { element } from "./api.js";

const TOKENS = /(?<comment>(?<=^|\s)#.*)|(?<tag>\{\{.*?\}\}|\{%.*?%\})|(?<key>(?<=^[\s-]*|[{,]\s*)[\w-]+(?=:(\s|$)))/g;

function coloured(line) {
  const row = element("div", "");
  let done = 0;
  for (const { 0: text, index, groups } of line.matchAll(TOKENS)) {
    const kind = Object.keys(groups).find((name) => groups[name]);
    row.append(line.slice(done, index), element("span", kind, text));
    done = index + text.length;
  }
  row.append(line.slice(done));
  return row;
}

export class Editor {
  constructor(area, lines, changed) {
    Object.assign(this, { area, lines });
    area.addEventListener("input", () => {
      this.draw();
      changed(area.value);
    });
    area.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing || event.ctrlKey || event.metaKey) return;
      const [indent] = area.value.slice(0, area.selectionStart).split("\n").pop().match(/^ */);
      // Unlike setting the value directly, this keeps the undo history.
      if (document.execCommand("insertText", false, `\n${indent}`)) event.preventDefault();
    });
  }

  show(text) {
    this.area.value = text;
    this.draw();
  }

  draw() {
    const texts = this.area.value.split("\n");
    const rows = [...this.lines.children];
    const rowFor = (text, index) => (rows[index]?.textContent === text ? rows[index] : coloured(text));
    this.lines.replaceChildren(...texts.map(rowFor));
  }

  /** Highlights the lines in `places` and clears the rest. Each has a `line`, a `message` and `isError`. */
  mark(places) {
    for (const row of this.lines.querySelectorAll("[data-message]")) {
      row.className = "";
      delete row.dataset.message;
    }
    for (const { line, message, isError } of places.toReversed()) {
      const row = this.lines.children[line - 1];
      if (!row) continue;
      row.className = isError ? "bad" : "doubtful";
      row.dataset.message = message;
    }
  }

  goTo(line) {
    const before = this.area.value.split("\n").slice(0, line - 1);
    const start = before.reduce((sum, text) => sum + text.length + 1, 0);
    this.area.focus({ preventScroll: true });
    this.area.setSelectionRange(start, start);
    this.lines.children[line - 1]?.scrollIntoView({ block: "center" });
  }
}
