"""The official `openai` client asks `loupe serve` for decisions."""

import pytest
from openai import AuthenticationError, BadRequestError, OpenAI, PermissionDeniedError

TEAM = {
    "type": "choice",
    "name": "Team",
    "instructions": "Which team?",
    "choices": [{"value": "billing"}, {"value": "cards", "description": "lost cards"}],
}
URGENCY = {
    "type": "score",
    "instructions": "How urgent?",
    "levels": [{"label": "low"}, {"label": "high", "description": "today"}],
}
SPAM = {"type": "predicate", "name": "spam", "instructions": "It is spam."}


@pytest.fixture
def client(loupe):
    loupe.run("settings", "set", "agents", "on")
    return OpenAI(base_url=f"{loupe.url}/v1", api_key=loupe.token, _strict_response_validation=True)


def decide(client, questions, input="my cards are lost"):
    return client.decisions.create(model="gpt-6-luna", input=input, questions=questions)


def test_it_needs_only_another_address_and_key(client):
    team, urgency, spam = decide(client, [TEAM, URGENCY, SPAM]).answers
    assert (team.name, team.choice) == ("Team", "cards")
    assert sum(entry.probability for entry in team.probabilities) == pytest.approx(1)
    assert [(entry.value, entry.label) for entry in urgency.probabilities] == [(0, "low"), (1, "high")]
    assert urgency.name is None
    assert spam.probability < 0.5


def test_the_input_can_be_messages_parts_and_tool_calls(client):
    parts = [{"type": "input_text", "text": "Hello."}, {"type": "input_json", "data": {"about": "lost cards"}}]
    call = {"type": "function_call", "call_id": "c", "name": "find", "arguments": "{}"}
    messages = [
        {"role": "user", "content": parts},
        call,
        {"type": "function_call_output", "call_id": "c", "output": "none"},
    ]
    assert decide(client, [TEAM], messages).answers[0].choice == "cards"


def test_a_boolean_choice_comes_back_as_a_boolean(client):
    choices = [{"value": True, "description": "cards are lost"}, {"value": False}, {"value": "true"}]
    assert decide(client, [{**TEAM, "choices": choices}]).answers[0].choice is True


def test_more_questions_than_one_call_of_the_judge_takes_keep_their_order(client):
    names = [f"q{number}" for number in range(45, 0, -1)]
    assert [answer.name for answer in decide(client, [{**SPAM, "name": name} for name in names]).answers] == names


def test_a_refusal_is_the_clients_own_error_with_the_cause(loupe, client):
    with pytest.raises(BadRequestError, match="text only"):
        decide(client, [TEAM], [{"role": "user", "content": [{"type": "input_image", "image_url": "data:,"}]}])
    with pytest.raises(AuthenticationError):
        decide(client.with_options(api_key="wrong"), [TEAM])
    loupe.run("settings", "set", "agents", "off")
    with pytest.raises(PermissionDeniedError, match="agents switch is off"):
        decide(client, [TEAM])
