"""Stand-ins for OpenAI's three APIs and Anthropic's. Each checks loupe's requests against the official package's
parameter types, and builds its replies from that package's models."""

import json
import math
import subprocess
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from anthropic.types import Message
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from conftest import BINARY
from openai.types import Decision, DecisionCreateParams
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.responses import Response
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from pydantic import TypeAdapter

ANSWER = '{"team":"cards"}'
ARGUMENTS = '{"word":"x"}'
USAGE = {
    "input_tokens": 30,
    "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
    "output_tokens": 4,
    "output_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": 34,
}


def token(text, probability):
    return {"token": text, "bytes": list(text.encode()), "logprob": math.log(probability)}


LOGPROBS = [
    {**token('{"team":"', 1), "top_logprobs": []},
    {**token("cards", 0.8), "top_logprobs": [token("cards", 0.8), token("bill", 0.2)]},
    {**token('"}', 1), "top_logprobs": []},
]


def completion(body, calls_tool):
    call = {"id": "c", "type": "function", "function": {"name": "find", "arguments": ARGUMENTS}}
    message = {"role": "assistant", **({"tool_calls": [call]} if calls_tool else {"content": ANSWER})}
    logprobs = {"content": LOGPROBS} if body.get("logprobs") else None
    choice = {
        "index": 0,
        "message": message,
        "logprobs": logprobs,
        "finish_reason": "tool_calls" if calls_tool else "stop",
    }
    usage = {"prompt_tokens": 30, "completion_tokens": 4, "total_tokens": 34}
    return ChatCompletion(id="c", object="chat.completion", created=0, model="m-1", choices=[choice], usage=usage)


def response(body, calls_tool):
    logprobs = LOGPROBS if "message.output_text.logprobs" in body.get("include", []) else None
    text = {"type": "output_text", "text": ANSWER, "annotations": [], "logprobs": logprobs}
    message = {"id": "m", "type": "message", "role": "assistant", "status": "completed", "content": [text]}
    call = {"type": "function_call", "call_id": "c", "name": "find", "arguments": ARGUMENTS}
    output = [
        {"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "sealed"},
        call if calls_tool else message,
    ]
    echoed = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    return Response(
        id="r", object="response", created_at=0, model="m-1", status="completed", output=output, usage=USAGE, **echoed
    )


def message(_body, calls_tool):
    call = {"type": "tool_use", "id": "c", "name": "find", "input": json.loads(ARGUMENTS)}
    content = [
        {"type": "thinking", "thinking": "Hm.", "signature": "s"},
        call if calls_tool else {"type": "text", "text": ANSWER},
    ]
    usage = {"input_tokens": 10, "cache_read_input_tokens": 20, "output_tokens": 4}
    stop = "tool_use" if calls_tool else "end_turn"
    return Message(
        id="m", type="message", role="assistant", model="m-1", content=content, stop_reason=stop, usage=usage
    )


def decision(body, _calls_tool):
    def answer(question):
        if "forbidden" in body["input"]:
            return {"type": "refusal"}
        if question["type"] == "predicate":
            return {"type": "predicate", "probability": 0.1}
        if question["type"] == "score":
            levels = [
                {**level, "value": at, "probability": [0.3, 0.7][at]} for at, level in enumerate(question["levels"])
            ]
            return {"type": "score", "score": 0.7, "confidence": 0.7, "probabilities": levels}
        shares = [{"value": "billing", "probability": 0.2}, {"value": "cards", "probability": 0.8}]
        return {"type": "choice", "choice": "cards", "confidence": 0.8, "probabilities": shares}

    answers = [{**answer(question), "name": question["name"]} for question in body["questions"]]
    return Decision(model="m-1", answers=answers, usage=USAGE)


ROUTES = {
    "/v1/chat/completions": (CompletionCreateParamsNonStreaming, completion),
    "/v1/responses": (ResponseCreateParamsNonStreaming, response),
    "/v1/messages": (MessageCreateParamsNonStreaming, message),
    "/v1/decisions": (DecisionCreateParams, decision),
}


def whole(value):
    """pydantic checks an `Iterable` only as it is read."""
    if isinstance(value, dict):
        return {key: whole(part) for key, part in value.items()}
    return [whole(part) for part in value] if isinstance(value, list | Iterator) else value


@pytest.fixture
def provider():
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append((self.path, body := json.loads(self.rfile.read(int(self.headers["content-length"])))))
            reply = ROUTES[self.path][1](body, "tools" in body and len(requests) == 1).to_json().encode()
            self.send_response(200)
            self.send_header("content-length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}/v1"
    server.shutdown()
    assert requests
    for path, body in requests:
        # A key that the types do not know is dropped, and the two then differ.
        types = TypeAdapter(ROUTES[path][0])
        assert whole(types.validate_python(body)) == body


def workspace(folder, api, url):
    judge = f"provider = 'chat'\nmodel = 'default'\n[models.default]\napi = '{api}'"
    if api == "decisions":
        judge = "provider = 'openai'\nallow_private = true"
    methods = "".join(f"[[methods]]\nid = '{name}'\npath = '{name}.ts'\n" for name in ["ask", "find"])
    (folder / "loupe.toml").write_text(
        f"[judge]\n{judge}\nmodel = 'm'\nbase_url = '{url}'\nkey_command = ['echo', 'k']\n{methods}"
    )
    (folder / "find.ts").write_text("export default async () => 'found'")
    (folder / "ask.ts").write_text(
        "import { runTask } from 'loupe';\nexport default async () => (await runTask({ prompt: 'Go.', input: 1, "
        "tools: [{ appMethod: 'find' }], outputSchema: { type: 'object' }, maxTurns: 2, maxTokens: 99 })).output"
    )

    def run(*arguments):
        ran = subprocess.run([BINARY, "--json", *arguments], cwd=folder, stdout=subprocess.PIPE, check=False)
        return json.loads(ran.stdout)

    return run


@pytest.mark.parametrize("api", ["openai", "openai-responses", "anthropic", "decisions"])
def test_a_column_fills_and_counts_its_tokens(tmp_path, provider, api):
    run = workspace(tmp_path, api, provider)
    (tmp_path / "t.csv").write_text("text\nmy cards\n")
    column = run("triage", "t.csv", "--source", "text", "--into", "team", "--choices", "billing,cards", "--no-console")
    assert column["usage"] == {"requests": 1, "inputTokens": 30, "outputTokens": 4}, column
    assert column["maxError"] == 0.05
    [cell] = run("review", "list", "t")["items"]
    assert (cell["suggestion"], cell["confidence"]) == ("cards", None if api == "anthropic" else 0.8)


@pytest.mark.parametrize("api", ["openai", "openai-responses", "anthropic"])
def test_a_task_calls_a_tool_and_answers(tmp_path, provider, api):
    reply = workspace(tmp_path, api, provider)("call", "ask", "--input", "{}")
    assert reply.get("output") == {"team": "cards"}, reply


def test_the_decisions_api_answers_each_kind_of_question_or_refuses(tmp_path, provider):
    run = workspace(tmp_path, "decisions", provider)
    run("settings", "set", "agents", "on")
    questions = json.dumps(
        {
            "heat": {"type": "score", "instructions": "How hot?", "levels": ["low", "high"]},
            "spam": {"type": "check", "statement": "Spam."},
        }
    )
    answers = run("decide", "--state", "hello", "--questions", questions)["answers"]
    assert [(answer["value"], answer["confidence"]) for answer in answers.values()] == [("high", 0.7), (False, 0.9)]
    assert (
        "refused to answer 'heat'"
        in run("decide", "--state", "forbidden", "--questions", questions)["error"]["message"]
    )
