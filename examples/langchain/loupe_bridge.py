"""Puts loupe's queue behind LangChain's HumanInTheLoopMiddleware.

Each tool call that the middleware holds becomes a proposal for the method of the same name, so declare one for each
tool: `loupe methods add send_email`. The verdicts go back to the graph as decisions.

    bridge = Bridge("http://127.0.0.1:7707", os.environ["LOUPE_TOKEN"])
    result = bridge.invoke(agent, {"messages": [...]}, {"configurable": {"thread_id": "1"}})

After a crash, `bridge.resume(agent, config)` goes on with the same items.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

from langchain_core.runnables import RunnableConfig
from langgraph.pregel import Pregel
from langgraph.types import Command, Interrupt

Json = dict[str, Any]
Graph = Pregel[Any, Any, Any, Any]

UNDER_WAY = {"pending", "scheduled", "applying"}


class LoupeError(Exception):
    """loupe refused a call. The message says why, and what to do."""


class Bridge:
    def __init__(self, url: str, token: str) -> None:
        self.api = url.rstrip("/") + "/api"
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        # By thread and tool: the item that a reviewer returned for changes, which the next call revises.
        self.returned: dict[tuple[str, str], int] = {}

    def invoke(self, graph: Graph, state: Json, config: RunnableConfig) -> Json:
        """Runs the graph to its end, waiting for reviewers on the way. Returns its last state."""
        graph.invoke(state, config)
        return self.resume(graph, config)

    def resume(self, graph: Graph, config: RunnableConfig) -> Json:
        """Answers the interrupts that the graph has stopped at, and any that follow."""
        while (snapshot := graph.get_state(config)).interrupts:
            # All are queued before any is waited for, so that reviewers can take them in any order.
            queued = [(interrupt, self.propose(interrupt, config)) for interrupt in snapshot.interrupts]
            answers = {interrupt.id: self.answer(interrupt, items) for interrupt, items in queued}
            graph.invoke(Command(resume=answers), config)
            for _, items in queued:
                for item in items:
                    if (ended := self.call(f"/queue/{item}/ack", {})).get("changesRequested"):
                        self.returned[config["configurable"]["thread_id"], ended["methodId"]] = item
        return dict(snapshot.values)

    def propose(self, interrupt: Interrupt, config: RunnableConfig) -> list[int]:
        """Queues an interrupt's actions. The same interrupt always leads to the same items."""
        items = []
        for place, action in enumerate(actions(interrupt)):
            key = f"langchain/{config['configurable']['thread_id']}/{interrupt.id}/{place}"
            body = {"input": action["args"], "reasoning": action.get("description"), "idempotencyKey": key}
            returned = self.returned.pop((config["configurable"]["thread_id"], action["name"]), None)
            path = f"/methods/{quote(action['name'], safe='')}/proposals"
            try:
                reply = self.call(path, {**body, "revises": returned})
            except LoupeError:
                if returned is None:
                    raise
                # The model has gone on to another subject, so this is no revision.
                reply = self.call(path, body)
            if reply["queueItemId"] is None:
                raise LoupeError(f"{action['name']} was {reply['outcome']}, not queued. Set its autonomy to approve.")
            items.append(reply["queueItemId"])
        return items

    def answer(self, interrupt: Interrupt, items: Sequence[int]) -> Json:
        verdicts = [self.verdict(item) for item in items]
        if is_per_call(interrupt):
            return decision(verdicts[0], may_edit='"edit"' in json.dumps(interrupt.response_schema))
        configs = interrupt.value["review_configs"]
        editable = {config["action_name"] for config in configs if "edit" in config["allowed_decisions"]}
        return {"decisions": [decision(verdict, verdict["methodId"] in editable) for verdict in verdicts]}

    def verdict(self, item: int) -> Json:
        while (shown := self.call(f"/queue/{item}?wait=30"))["status"] in UNDER_WAY:
            pass
        return shown

    def call(self, path: str, body: Json | None = None) -> Json:
        data = None if body is None else json.dumps(body).encode()
        try:
            with urlopen(Request(self.api + path, data, self.headers), timeout=60) as response:
                return dict(json.load(response))
        except HTTPError as refusal:
            raise LoupeError(json.load(refusal)["error"]["message"]) from None


def is_per_call(interrupt: Interrupt) -> bool:
    return bool(interrupt.value.get("type") == "tool_approval")


def actions(interrupt: Interrupt) -> list[Mapping[str, Any]]:
    return [interrupt.value] if is_per_call(interrupt) else list(interrupt.value["action_requests"])


def decision(item: Json, may_edit: bool) -> Json:
    """Whatever is not an approval is a rejection: an expired item must not run either."""
    if item.get("warning"):
        return {"type": "reject", "message": item["warning"]}
    if item["status"] == "approved":
        return {"type": "approve"}
    if item["status"] == "edited" and may_edit:
        return {"type": "edit", "edited_action": {"name": item["methodId"], "args": item["final"]}}
    if item["status"] == "edited":
        return {"type": "reject", "message": f"The reviewer wants these arguments: {json.dumps(item['final'])}"}
    if item.get("changesRequested"):
        return {"type": "reject", "message": f"The reviewer asks you to try again, with changes: {item['reason']}"}
    return {"type": "reject", "message": item["reason"] or f"The proposal was {item['status']}."}
