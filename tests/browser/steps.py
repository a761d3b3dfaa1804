"""What a person does in the console, in more than one test."""

from playwright.sync_api import expect

DROP = """(zone, [name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  zone.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


def drop(page, zone, name, content):
    data = content.encode() if isinstance(content, str) else content
    page.locator(f'.drop[data-name="{zone}"]').evaluate(DROP, [name, list(data)])
    expect(page.locator(".chips")).to_contain_text([name])


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def confirm(page, verb, **fields):
    """Fills in the dialog that is open, and sends it."""
    dialog = page.locator("dialog[open]")
    for name, value in fields.items():
        dialog.locator(f"[name={name}]").fill(value)
    press(dialog, verb)
