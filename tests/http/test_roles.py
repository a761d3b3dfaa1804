"""Checks every route of the server against every role."""

import json
import re
from pathlib import Path

import pytest

ROLES = ["client", "viewer", "editor", "admin"]
ROUTES_BY_ROLES = {
    "anyone": "GET /healthz, GET /openapi.json, GET /assets/{name}",
    "client viewer editor admin": """
        POST /v1/compile, POST /v1/count, POST /v1/inspect, POST /v1/scan, GET /v1/prompts,
        GET /v1/models, GET /v1/models/{id}, GET /metrics""",
    "client editor admin": """
        POST /v1/run, POST /v1/chat/completions, POST /v1/responses, POST /v1/messages,
        POST /v1/messages/count_tokens, POST /v1/embeddings, POST /v1/feedback,
        POST /v1/experiments/{id}/assign, POST /v1/experiments/{id}/record""",
    "viewer editor admin": """
        GET /v1/prompts/{name}/versions, GET /v1/versions/{prompt}, GET /v1/log, GET /v1/diff,
        GET /v1/experiments, GET /v1/experiments/{id}, GET /v1/calls, GET /v1/calls/{id},
        GET /v1/feedback, GET /v1/usage, GET /v1/evals, GET /v1/evals/{id},
        GET /, GET /prompts, GET /prompts/{id}, GET /diff, GET /evals, GET /evals/{id},
        GET /experiments, GET /experiments/{id}, GET /calls, GET /calls/{id}, GET /new/eval,
        GET /new/experiment, POST /console/session, DELETE /console/session,
        PUT /console/uploads/{id}, POST /console/preview""",
    "editor admin": """
        POST /v1/prompts, PUT /v1/prompts/{name}/labels/{label},
        DELETE /v1/prompts/{name}/labels/{label}, POST /v1/prompts/{name}/labels/{label}/rollback,
        POST /v1/versions/{prompt}/deprecate, POST /v1/versions/{prompt}/archive, POST /v1/evals,
        POST /console/run, POST /console/eval""",
    "admin": """
        POST /v1/experiments, POST /v1/experiments/{id}/stop, POST /v1/erase,
        GET /v1/keys, POST /v1/keys, DELETE /v1/keys/{name}""",
}
ALLOWED = {
    route.strip(): roles.split()
    for roles, routes in ROUTES_BY_ROLES.items()
    for route in routes.split(",")
}


@pytest.fixture
def keys(gateway):
    return {
        role: gateway.ok("POST /v1/keys", {"name": f"a-{role}", "role": role})["key"]
        for role in ROLES
    }


def test_the_table_has_every_route(gateway):
    paths = gateway.ok("GET /openapi.json")["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    # The other routes are written out in the server's source.
    for source in (Path(__file__).parents[2] / "crates/server/src").rglob("*.rs"):
        text = source.read_text(encoding="utf-8")
        for path, handlers in re.findall(r'\.route\(\s*"([^"]+)",\s*(.*)', text):
            methods = re.findall(r"\b(get|post|put|patch|delete|page)\(", handlers)
            assert methods, path
            routes |= {
                f"{method.replace('page', 'get').upper()} {path.replace('*', '')}"
                for method in methods
            }
    assert routes == set(ALLOWED)


def test_each_route_admits_exactly_its_roles(gateway, keys):
    for route, roles in ALLOWED.items():
        request = re.sub(r"\{\w+\}", "x", route)
        statuses = {role: gateway.request(request, key=key)[0] for role, key in keys.items()}
        statuses["anyone"] = gateway.request(request, key="wrong")[0]
        admitted = [role for role, status in statuses.items() if status not in (401, 403)]
        assert admitted == ([*ROLES, "anyone"] if roles == ["anyone"] else roles), route


def test_only_an_admin_moves_production(gateway, keys):
    files = {"p.yaml": json.dumps({"system_prompt": "One."})}
    gateway.ok("POST /v1/prompts", {"files": files, "labels": ["staging"]}, keys["editor"])
    label = "/v1/prompts/p/labels/production"
    for route, body in [
        ("POST /v1/prompts", {"files": files, "labels": ["production"]}),
        (f"PUT {label}", {"version": "1"}),
        (f"POST {label}/rollback", None),
        (f"DELETE {label}", None),
    ]:
        assert gateway.error(route, body, keys["editor"]) == (403, "forbidden")
    gateway.ok(f"PUT {label}", {"version": "1"}, keys["admin"])


def test_a_draft_is_for_editors_and_its_calls_are_marked(gateway, keys):
    draft = {"main": "p.yaml", "files": {"p.yaml": "system_prompt: One."}}
    body = {"prompt": draft, "model": "gpt-5.4-mini", "inputs": {"input": "Hi"}}
    assert gateway.error("POST /v1/run", body, keys["client"]) == (403, "forbidden")
    gateway.ok("POST /v1/compile", body, keys["viewer"])
    gateway.ok("POST /v1/run", body, keys["editor"])
    (call,) = gateway.ok("GET /v1/calls?version=draft&key=a-editor&status=ok")["calls"]
    assert call["draft"] is True
