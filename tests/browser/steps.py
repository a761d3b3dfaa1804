"""User actions in the console that several tests share."""

from playwright.sync_api import expect

DROP = """(zone, [name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  zone.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


def drop(page, zone, name, content):
    """Drags a file onto the drop zone named `zone`."""
    data = content.encode() if isinstance(content, str) else content
    page.locator(f'.drop[data-name="{zone}"]').evaluate(DROP, [name, list(data)])
    expect(page.locator(".chips")).to_contain_text([name])


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def confirm(page, verb, **fields):
    """Fills in the open dialog, and submits it with the button labeled `verb`."""
    dialog = page.locator("dialog[open]")
    for name, value in fields.items():
        dialog.locator(f"[name={name}]").fill(value)
    press(dialog, verb)
