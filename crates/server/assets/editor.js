// A text area layered over a copy of its lines, which shows line numbers, syntax colours and diagnostics.

import { element } from "./api.js";

const TOKENS = /(?<comment>(?<=^|\s)#.*)|(?<tag>\{\{.*?\}\}|\{%.*?%\})|(?<key>(?<=^[\s-]*|[{,]\s*)[\w-]+(?=:(\s|$)))/g;

function highlightLine(line) {
  const row = element("div", "");
  let offset = 0;
  for (const { 0: text, index, groups } of line.matchAll(TOKENS)) {
    const kind = Object.keys(groups).find((name) => groups[name]);
    row.append(line.slice(offset, index), element("span", kind, text));
    offset = index + text.length;
  }
  row.append(line.slice(offset));
  return row;
}

export class Editor {
  constructor(textarea, lines, onChange) {
    Object.assign(this, { textarea, lines });
    textarea.addEventListener("input", () => {
      this.draw();
      onChange(textarea.value);
    });
    textarea.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing || event.ctrlKey || event.metaKey) return;
      const [indent] = textarea.value.slice(0, textarea.selectionStart).split("\n").pop().match(/^ */);
      // Unlike setting the value directly, this keeps the undo history.
      if (document.execCommand("insertText", false, `\n${indent}`)) event.preventDefault();
    });
  }

  show(text) {
    this.textarea.value = text;
    this.draw();
  }

  draw() {
    const texts = this.textarea.value.split("\n");
    const rows = [...this.lines.children];
    const rowFor = (text, index) => (rows[index]?.textContent === text ? rows[index] : highlightLine(text));
    this.lines.replaceChildren(...texts.map(rowFor));
  }

  /** Highlights the lines in `diagnostics` and clears the rest. Each has a `line`, a `message` and `isError`. */
  showDiagnostics(diagnostics) {
    for (const row of this.lines.querySelectorAll("[data-message]")) {
      row.className = "";
      delete row.dataset.message;
    }
    for (const { line, message, isError } of diagnostics.toReversed()) {
      const row = this.lines.children[line - 1];
      if (!row) continue;
      row.className = isError ? "bad" : "warning";
      row.dataset.message = message;
    }
  }

  goTo(line) {
    const before = this.textarea.value.split("\n").slice(0, line - 1);
    const start = before.reduce((sum, text) => sum + text.length + 1, 0);
    this.textarea.focus({ preventScroll: true });
    this.textarea.setSelectionRange(start, start);
    this.lines.children[line - 1]?.scrollIntoView({ block: "center" });
  }
}
