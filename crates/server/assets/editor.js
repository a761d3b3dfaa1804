// A text area over a copy of its lines, which has their numbers, colours and marks.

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
      // Unlike setting the value, this can be undone.
      if (document.execCommand("insertText", false, `\n${indent}`)) event.preventDefault();
    });
  }

  show(text) {
    this.area.value = text;
    this.draw();
  }

  draw() {
    const [texts, rows] = [this.area.value.split("\n"), [...this.lines.children]];
    const kept = (text, index) => (rows[index]?.textContent === text ? rows[index] : coloured(text));
    this.lines.replaceChildren(...texts.map(kept));
  }

  /** Marks each of `places`, which have a `line`, a `message` and `isError`, and no other line. */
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
