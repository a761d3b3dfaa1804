// A result pane of the playground. Its markup comes from the server, which escapes every value.

import { element } from "./api.js";

export class Pane {
  constructor(root) {
    this.root = root;
    this.side = root.dataset.side;
    this.diagnosticsBox = root.querySelector(".pane-diagnostics");
    this.tabs = [...root.querySelectorAll("[role=tab]")];
    // Remembers which sections the user expanded or collapsed, so that re-rendering keeps them.
    this.openSections = new Map();
    root.addEventListener("click", ({ target }) => {
      const tab = target.closest("[role=tab]");
      const link = target.closest("[data-show]");
      const section = target.closest("[data-key] > summary");
      if (tab) this.select(tab.dataset.tab);
      if (link) this.reveal(document.getElementById(link.dataset.show));
      if (section) this.openSections.set(section.parentNode.dataset.key, !section.parentNode.open);
    });
    root.querySelector("[role=tablist]").addEventListener("keydown", ({ key, target }) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
      const next = step && this.tabs.at((this.tabs.indexOf(target) + step) % this.tabs.length);
      next?.click();
      next?.focus();
    });
    // The index of the request to show, if the prompt splits into several.
    this.request = 0;
    this.select("request");
  }

  part(name) {
    return this.root.querySelector(`[data-part=${name}]`);
  }

  /** The version and model chosen for this pane, if any. */
  get choice() {
    const chosen = (name) => this.root.querySelector(`.choice [name=${name}]`).value.trim() || null;
    return { side: this.side, reference: chosen("reference"), model: chosen("model"), request: this.request };
  }

  select(name) {
    for (const tab of this.tabs) {
      const isSelected = tab.dataset.tab === name;
      Object.assign(tab, { ariaSelected: isSelected, tabIndex: isSelected ? 0 : -1 });
      this.part(tab.dataset.tab).hidden = !isSelected;
    }
  }

  /** Scrolls to the element of a context item in the request. */
  reveal(item) {
    this.select("request");
    item.closest("details")?.toggleAttribute("open", true);
    item.focus({ preventScroll: true });
    item.scrollIntoView({ block: "center" });
  }

  /** Shows a preview. If it has no `parts`, the last request that compiled stays visible but dimmed. */
  show({ parts, diagnostics }) {
    this.diagnosticsBox.innerHTML = diagnostics;
    this.root.classList.toggle("stale", !parts);
    for (const [name, { html, count }] of Object.entries(parts ?? {})) {
      this.part(name).innerHTML = html;
      this.root.querySelector(`[data-tab=${name}] .count`)?.replaceChildren(...(count ? [count] : []));
    }
    for (const section of this.root.querySelectorAll("[data-key]")) section.open = this.openSections.get(section.dataset.key) ?? section.open;
  }

  /** Marks the response as outdated, because the request has changed since it was run. */
  markOutdated() {
    if (!this.part("reply").querySelector(".reply, .diagnostics") || this.part("reply").classList.contains("outdated")) return;
    this.part("reply").classList.add("outdated");
    if (!this.part("reply").hidden) this.select("request");
  }

  showError({ message }) {
    this.diagnosticsBox.replaceChildren(element("p", "notice bad", message));
    this.root.classList.add("stale");
  }

  /** Streams a response into the pane, from the events that `start` returns. */
  async stream(start, signal) {
    const panel = this.part("reply");
    const content = element("div", "message-text pad streaming");
    panel.replaceChildren(content);
    panel.classList.remove("outdated");
    this.select("reply");
    try {
      for await (const { text, html } of await start()) {
        if (html === undefined) content.append(text);
        else panel.innerHTML = html;
      }
    } catch ({ message }) {
      if (!signal.aborted) panel.append(element("p", "notice bad", message));
    }
    content.classList.remove("streaming");
  }
}
