"""Tests how the gateway shortens a conversation that overflows the context window."""

import json

import pytest

from scripted_provider import Raw, Reply, event, response

TASK = {"role": "user", "content": "Rename parse_row everywhere."}
SYSTEM = {"role": "system", "content": "You edit code."}
CHAT = "POST /v1/chat/completions"


@pytest.fixture
def gateway(start_gateway):
    small = {"window": 8000, "max_output": 1000}
    return start_gateway(
        models={
            "openai/small": {"like": "gpt-4o"} | small,
            "anthropic/small": {"like": "claude-haiku-4-5"} | small,
        }
    )


def log(lines):
    """Returns a text of about 12 tokens a line."""
    return "".join(
        f"step {n}: compiled the module unit_{n} without warnings\n" for n in range(lines)
    )


def chat_step(number, result):
    call = {"id": f"c{number}", "type": "function", "function": {"name": "run", "arguments": "{}"}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": f"c{number}", "content": result},
    ]


def chat_steps(*results):
    return [turn for number, result in enumerate(results) for turn in chat_step(number, result)]


def send(gateway, route, body):
    """Returns the status and the parsed `x-cuecard-trimmed` header."""
    with gateway.open(route, body) as reply:
        reply.read()
    entries = [entry.split("=") for entry in reply.headers.get("x-cuecard-trimmed", "").split(", ")]
    return reply.status, {entry[0]: int(entry[1]) for entry in entries if len(entry) == 2}


def overflow(message):
    return Raw({"error": {"type": "invalid_request_error", "message": message}}, 400)


def test_a_large_old_result_is_cut_before_anything_else(gateway, scripted):
    turns = [SYSTEM, TASK, *chat_steps(log(20), log(2000), log(100))]
    status, trimmed = send(gateway, CHAT, {"model": "openai/small", "messages": turns})
    assert (status, trimmed["tool-results"], trimmed["messages"]) == (200, 1, 0)
    [sent] = [request.body["messages"] for request in scripted.requests]
    cut = sent[5]["content"]
    assert sent[:5] + sent[6:] == turns[:5] + turns[6:]
    assert "×2000 step 0:" in cut and "left out" in cut and cut.endswith(log(2000)[-60:-1])
    assert len(cut) > 10_000


def test_a_secret_behind_json_escapes_is_masked_whether_or_not_it_is_trimmed(gateway, scripted):
    plain = json.dumps({"content": "caf\u00e9\n"}, indent=2)
    for rows, first_line in ((1, ""), (9000, ""), (1, '{"page": 1}\n')):
        result = json.dumps({"content": "user,password\nbob,Qw8rTy77zz\n" + "ann,\n" * rows})
        turns = [TASK, *chat_steps(plain, first_line + result)]
        assert send(gateway, CHAT, {"model": "openai/small", "messages": turns})[0] == 200
        sent = scripted.requests[-1].body["messages"]
        assert "Qw8rTy77zz" not in json.dumps(sent) and sent[2]["content"] == plain


def test_old_turns_go_last_and_the_task_stays(gateway, scripted):
    pair = [{"role": "assistant", "content": log(30)}, {"role": "user", "content": "Go on."}]
    turns = [SYSTEM, TASK, *chat_steps(log(50)), *pair * 40]
    status, trimmed = send(gateway, CHAT, {"model": "openai/small", "messages": turns})
    sent = scripted.requests[0].body["messages"]
    assert (status, sent[:2], sent[-10:]) == (200, [SYSTEM, TASK], turns[-10:])
    assert [turn["role"] for turn in sent[1:]] == ["user", "assistant"] * (len(sent) // 2 - 1) + [
        "user"
    ]
    assert trimmed["messages"] > 40


def test_the_start_of_a_trimmed_conversation_is_stable_between_turns(gateway, scripted):
    for steps in range(60, 80):
        turns = [SYSTEM, TASK, *chat_steps(*[log(12)] * steps)]
        assert send(gateway, CHAT, {"model": "openai/small", "messages": turns})[1]
    sent = [request.body["messages"] for request in scripted.requests]
    extended = [
        later[: len(earlier)] == earlier for earlier, later in zip(sent, sent[1:], strict=False)
    ]
    assert sum(extended) >= 14


def test_an_estimate_alone_cuts_nothing_but_a_reported_overflow_does(gateway, scripted):
    use = {"type": "tool_use", "id": "t", "name": "run", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "t", "content": log(620)}
    result["cache_control"] = {"type": "ephemeral"}
    turns = [TASK, {"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    body = {"model": "anthropic/small", "max_tokens": 500, "messages": turns}
    assert send(gateway, "POST /v1/messages", body) == (200, {})
    assert scripted.requests.pop().body["messages"] == turns

    too_long = overflow("prompt is too long: 9000 tokens > 8000 maximum")
    scripted.script = lambda request: too_long if len(request.raw) > 29_000 else Reply("Done.")
    status, trimmed = send(gateway, "POST /v1/messages", body)
    assert (status, trimmed["tool-results"], len(scripted.requests)) == (200, 1, 2)
    [sent] = scripted.requests[1].body["messages"][2]["content"]
    assert sent | {"content": ""} == result | {"content": ""} and len(sent["content"]) > 20_000


def test_an_unknown_model_is_trimmed_only_when_its_provider_asks(gateway, scripted):
    too_long = overflow("Please reduce the length of the messages.")
    scripted.script = lambda request: too_long if len(request.raw) > 60_000 else Reply("Done.")
    turns = [TASK, *chat_steps(log(2000))]
    status, trimmed = send(gateway, CHAT, {"model": "local/new", "messages": turns})
    assert (status, trimmed["tool-results"]) == (200, 1)
    assert scripted.requests[0].body["messages"] == turns


def test_an_overflow_inside_a_responses_stream_is_retried(gateway, scripted):
    def script(request):
        if len(request.raw) < 25_000:
            return Reply("Done.")
        opening = list(response(Reply(), 1, request.body))[:2]
        error = {
            "code": "context_length_exceeded",
            "message": "Your input exceeds the context window.",
        }
        return Raw(
            iter([*opening, event({"type": "response.failed", "response": {"error": error}})])
        )

    scripted.script = script
    call = {"type": "function_call", "call_id": "c", "name": "run", "arguments": "{}"}
    items = [TASK, call, {"type": "function_call_output", "call_id": "c", "output": log(560)}]
    body = {"model": "openai/small", "input": items, "stream": True}
    _, text = gateway.request("POST /v1/responses", body)
    assert (text.count("event: response.created"), "response.failed" in text) == (1, False)
    assert "response.completed" in text and len(scripted.requests) == 2


def test_a_request_that_cannot_be_made_to_fit_gets_the_providers_error(gateway, scripted):
    scripted.script = lambda _: overflow("This model's maximum context length is 8000 tokens.")
    turns = [SYSTEM, {"role": "user", "content": log(2000)}]
    status, text = gateway.request(CHAT, {"model": "openai/small", "messages": turns})
    assert (status, json.loads(text)) == (400, scripted.script(None).body)
    assert [request.body["messages"] for request in scripted.requests] == [turns]


def test_trimming_can_be_turned_off(start_gateway, scripted):
    scripted.script = lambda _: overflow("prompt is too long: 9000 tokens > 8000 maximum")
    body = {"model": "local/new", "messages": [TASK, *chat_steps(log(2000))]}
    assert send(start_gateway(gateway={"trim": False}), CHAT, body) == (400, {})
    assert len(scripted.requests) == 1


def test_outputs_of_built_in_tools_are_trimmed_and_a_late_task_stays(gateway, scripted):
    items = [{"role": "user", "content": "<environment/>"}, SYSTEM, TASK]
    for number in range(60):
        output = [{"stdout": log(400) + "\ud83d", "stderr": "", "outcome": {"type": "exit"}}]
        items += [
            {"type": "shell_call", "call_id": f"c{number}", "action": {"commands": [log(10)]}},
            {"type": "shell_call_output", "call_id": f"c{number}", "output": output},
        ]
    items.insert(-2, {"role": "user", "content": "Go on."})
    status, trimmed = send(gateway, "POST /v1/responses", {"model": "openai/small", "input": items})
    [sent] = [request.body["input"] for request in scripted.requests]
    assert (status, sent[:3]) == (200, items[:3]) and trimmed["messages"] > 0
    call_ids = [item["call_id"] for item in sent if "call_id" in item]
    assert call_ids[::2] == call_ids[1::2] and call_ids[-1] == "c59"
    assert "step 0:" in sent[-1]["output"][0]["stdout"] and len(json.dumps(sent)) < 40_000


def test_a_reminder_beside_a_tool_result_does_not_replace_the_task(gateway, scripted):
    current = {"role": "user", "content": "Now fix the tests."}
    turns = [TASK, {"role": "assistant", "content": "Done."}, current]
    for number in range(30):
        use = {"type": "tool_use", "id": f"t{number}", "name": "run", "input": {"text": log(40)}}
        result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": "ok"}
        turns += [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    turns[-1]["content"].append({"type": "text", "text": "<system-reminder/>"})
    body = {"model": "anthropic/small", "max_tokens": 500, "messages": turns}
    assert send(gateway, "POST /v1/messages", body)[1]["messages"] > 0
    sent = scripted.requests[0].body["messages"]
    assert (sent[0], sent[2], sent[-1]) == (TASK, current, turns[-1])
