"""The task that every client performs: read a note with one tool, and save it with another."""

from scripted_provider import Reply

# These values are made up.
SECRETS = ["sk-live-Qx7Lm2Vb9Tn4Rc8Zk5Hd", "localpass42", "4111 1111 1111 1111"]
NOTE = (
    f'API_KEY = "{SECRETS[0]}"\n'
    f'URL = "postgres://app:{SECRETS[1]}@localhost/app"\n'
    f'CARD = "{SECRETS[2]}"  # 测试\n'
    'END = "<|endoftext|>", "long\u200bword", "C:\\\\temp"'
)
TASK = "Copy the note."

# One model for each protocol that a provider may speak.
MODELS = ["gpt-5.4-mini", "claude-haiku-4-5", "local/coder"]


def copy_note(request):
    """Plays a model that saves exactly what it read, and then quotes it."""
    results = request.tool_results
    if not results:
        return Reply(call=("read_note", {"name": "a"}), reasoning="Read it first.")
    if len(results) == 1:
        return Reply(call=("save_note", {"text": results[0]}), reasoning="Now save it.")
    return Reply(f"Saved {results[0]}")


def assert_nothing_leaked(provider):
    sent = b"".join(request.raw for request in provider.requests).decode()
    assert [secret for secret in SECRETS if secret in sent] == []
