"""Tests semantic ranking, with all-MiniLM-L6-v2 behind an endpoint and in process."""

import hashlib
import json
import os
import re
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from tokenizers import Tokenizer

NOTES = {
    "Salaries arrive each month's final Friday.": "When do I get paid?",
    "Dogs and cats must stay outside.": "Can I bring my puppy?",
    "Vehicles may be left behind building C.": "Where do I park my car?",
    "Tell your manager before nine when you are unwell.": "What if I have flu?",
    "Lunch is served from noon in the canteen.": "Where can I eat?",
    "Passwords expire after ninety days.": "How often must I change my login secret?",
}
# These share words with the questions, but do not answer any of them.
DECOYS = ["Where possible, do the backups at night.", "Ask what can be done when a printer jams."]


@pytest.fixture(scope="module")
def embed():
    directory = Path(os.environ["MINILM"])
    tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))
    tokenizer.no_padding()
    model = onnxruntime.InferenceSession(directory / "onnx/model.onnx")

    def vector(text):
        ids = np.array([tokenizer.encode(text).ids])
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
        return model.run(None, feed)[0][0].mean(axis=0).tolist()

    return vector


@pytest.mark.parametrize(("answer", "question"), NOTES.items())
def test_embeddings_retrieve_an_answer_that_shares_no_word_with_the_question(
    cuecard, mock_endpoint, embed, answer, question
):
    assert not set(re.findall(r"\w+", answer.lower())) & set(re.findall(r"\w+", question.lower()))
    embedded_texts = []

    def endpoint(_, body):
        embedded_texts.extend(body["input"])
        data = [{"index": i, "embedding": embed(text)} for i, text in enumerate(body["input"])]
        return "application/json", json.dumps({"data": data})

    def request_text(settings):
        sections = [{"from": "notes", "rank_by": "question", "limit": 1}]
        files = {
            "cuecard.yaml": {"model": "gpt-4o", **settings},
            "p.yaml": {"inputs": {"notes": "files", "question": "text"}, "sections": sections},
            "notes.csv": "\n".join(["note", *DECOYS, *NOTES]),
        }
        compiled = cuecard(
            "compile", "p.yaml", "--file=notes=notes.csv", f"--set=question={question}", files=files
        )
        return compiled["request"]["messages"][-1]["content"]

    with_embeddings = {
        "providers": {"own": {"base_url": mock_endpoint(endpoint)}},
        "embeddings": {"model": "own/minilm"},
    }
    assert answer not in request_text({})
    assert answer in request_text(with_embeddings)
    assert (
        answer in request_text(with_embeddings)
        and len(embedded_texts) == len(DECOYS) + len(NOTES) + 1
    )


@pytest.fixture
def hub(monkeypatch):
    """Serves the model's files as Hugging Face does, and yields the paths that were requested."""
    paths = []

    class Handler(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            paths.append(path)
            return str(Path(os.environ["MINILM_WEIGHTS"], path.partition("/resolve/main/")[2]))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield paths
        server.shutdown()


def compile_locally(cuecard, model, question):
    section = {"from": "notes", "rank_by": "question", "limit": 1, "min_score": 0.2}
    notes = [{"text": text, "source": "notes"} for text in [*DECOYS, *NOTES]]
    files = {
        "cuecard.yaml": {"model": "gpt-5.4-mini", "embeddings": {"local": model}},
        "p.yaml": {"inputs": {"notes": "chunks", "question": "text"}, "sections": [section]},
        "inputs.json": {"notes": notes, "question": question},
    }
    return json.dumps(cuecard("compile", "p.yaml", "--inputs=inputs.json", files=files))


def test_a_local_model_is_downloaded_once_and_matches_its_onnx_export(
    cuecard, hub, embed, tmp_path
):
    for answer, question in NOTES.items():
        assert answer in compile_locally(cuecard, "owner/minilm", question)
        prefix = hashlib.sha256(question.encode()).hexdigest()[:16]
        (cached,) = (tmp_path / "cache/vectors").rglob(f"{prefix}-*")
        reference = np.array(embed(question))
        vector = np.frombuffer(cached.read_bytes()[16:], "<f4")
        assert vector @ reference / np.linalg.norm(reference) > 0.9999
    assert len(hub) == len(set(hub)) == 6
    assert "Nothing relevant" in compile_locally(cuecard, "owner/minilm", "Quark confinement?")


def test_a_directory_without_a_model_is_a_clear_error(cuecard):
    assert "cannot load the embedding model" in compile_locally(cuecard, "./missing", "Hello?")
