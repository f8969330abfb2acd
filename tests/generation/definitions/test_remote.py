"""Against a stand-in for the endpoint, on loopback."""

import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from generation.definitions import endpoint
from generation.errors import ModelUnavailableError
from generation.interface import Source
from generation.registry import load_method

KEY = "sk-test-0123456789"
FOG, DEW = Source("1", "fog"), Source("2", "dew")


def says(*texts):
    return 200, {"model": "stand-in-1", "choices": [{"text": text} for text in texts]}, {}


def fails(status, message="no", **headers):
    return status, {"error": {"message": message}}, {k.replace("_", "-"): v for k, v in headers.items()}


@pytest.fixture
def server(monkeypatch):
    """Answers with `replies` in turn. Time passes only in `waits`."""
    state = SimpleNamespace(replies=[], requests=[], waits=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            state.requests.append((self.path, self.headers["Authorization"], body))
            status, reply, headers = state.replies.pop(0)
            if status is None:
                return
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

        def log_message(self, *arguments):
            pass

    clock = SimpleNamespace(
        sleep=lambda seconds: seconds and state.waits.append(seconds), monotonic=lambda: sum(state.waits)
    )
    monkeypatch.setattr(endpoint, "time", clock)
    monkeypatch.setattr(endpoint, "_last_request", {})
    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        state.url = f"http://127.0.0.1:{listener.server_port}/v1"
        monkeypatch.setenv("GENERATION_REMOTE_URL", state.url)
        monkeypatch.setenv("GENERATION_REMOTE_KEY", KEY)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        yield state
        listener.shutdown()


def test_the_request_has_the_papers_settings_and_the_reply_ends_at_the_separator(server):
    server.replies = [says(" A low cloud.\n\n###\n\nquestion:")]
    (output,) = load_method("remote").generate([FOG])[0].outputs
    assert (output.text, output.details) == ("A low cloud.", {"model": "stand-in-1"})
    ((path, authorization, body),) = server.requests
    assert (path, authorization) == ("/v1/completions", f"Bearer {KEY}")
    assert (body["model"], body["top_p"], body["max_tokens"], body["stop"]) == ("davinci", 0.9, 64, ["###"])
    assert body["prompt"].endswith("question: What is (are) fog? \ndefinition:")


def test_the_chat_api_works_through_a_named_endpoint(server, monkeypatch):
    monkeypatch.setenv("GENERATION_REMOTE_LAB_URL", f"{server.url}/lab/")
    server.replies = [(200, {"choices": [{"message": {"content": "Cloud"}, "finish_reason": "length"}]}, {})]
    (output,) = load_method("remote", endpoint="lab", api="chat").generate([FOG])[0].outputs
    assert (output.text, output.details) == ("Cloud", {"reached_length_limit": True})
    assert server.requests[0][:2] == ("/v1/lab/chat/completions", None)


def test_rate_limits_faults_and_dropped_connections_are_retried_with_growing_waits(server):
    server.replies = [
        fails(429, Retry_After="7"),
        fails(503),
        (None, None, None),
        (200, b"<html>", {}),
        says("Ok."),
    ]
    assert load_method("remote").generate([FOG])[0].outputs[0].text == "Ok."
    assert server.waits == [7, 2, 4, 8]


def test_requests_keep_their_pace_from_one_chunk_to_the_next(server):
    server.replies = [says("One."), says("Two."), says("Three.")]
    load_method("remote", requests_per_minute=20).generate([FOG, DEW])
    load_method("remote", requests_per_minute=20).generate([FOG])
    assert server.waits == [3, 3]


def test_an_empty_reply_is_asked_again_and_fails_only_its_own_term(server):
    server.replies = [says(" "), says(), says(None), says("Water.")]
    fog, dew = load_method("remote", retries=1).generate([FOG, DEW])
    assert fog.error == "The endpoint's reply was empty 2 times."
    assert dew.outputs[0].text == "Water."
    assert server.requests[0][2]["seed"] != server.requests[1][2]["seed"]


def test_a_server_that_ignores_n_is_asked_until_there_are_enough(server):
    server.replies = [says("One."), says("Two.", "Three.")]
    outputs = load_method("remote", samples=3).generate([FOG])[0].outputs
    assert [output.text for output in outputs] == ["One.", "Two.", "Three."]
    assert [body["n"] for _, _, body in server.requests] == [3, 2]


def test_the_key_reaches_no_result_and_no_log(server, caplog):
    caplog.set_level(logging.DEBUG)
    server.replies = [says(f"Echo {KEY}\0"), fails(400, f"bad {KEY}"), fails(401, KEY[:9]), (200, [KEY], {})]
    results = load_method("remote").generate([FOG] * 4)
    assert results[0].outputs[0].text == "Echo [key]"
    assert [result.error for result in results[1:]] == [
        "The endpoint 'default' answered 400: bad [key].",
        "The endpoint 'default' answered 401: the key was refused.",
        "The endpoint's reply is not in the form of the completions API.",
    ]
    assert KEY[:9] not in repr(results) + caplog.text


@pytest.mark.parametrize("status", [401, 404, 302, None])
def test_a_fault_that_every_term_would_meet_stops_at_the_first_request(server, status):
    server.replies = [fails(status, Location=f"{server.url}/elsewhere")]
    with pytest.raises(ModelUnavailableError, match=str(status or "no usable answer")):
        load_method("remote", retries=0).generate([FOG, DEW])
    assert len(server.requests) == 1


def test_an_endpoint_that_is_not_set_up_names_its_variables(monkeypatch):
    monkeypatch.delenv("GENERATION_REMOTE_LAB_URL", raising=False)
    with pytest.raises(ModelUnavailableError, match="set GENERATION_REMOTE_LAB_URL"):
        load_method("remote", endpoint="lab")
