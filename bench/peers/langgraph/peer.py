"""The court's pipeline in LangGraph, with SQLite checkpoints and every model call a durable task.

flat is the Graph API: Send fans out the steps that are ready, and a superstep waits for all of them.
tasks is the Functional API: each step waits only for its own dependencies.
"""

import asyncio
import json
import operator
import sys
from collections.abc import Awaitable
from importlib.metadata import version
from typing import Annotated, Any, TypedDict

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, StateGraph
from langgraph.pregel import Pregel
from langgraph.types import Send

import protocol
from protocol import PROMPTS, Plan, Request, Step


@tool
async def write_file(path: str, content: str, config: RunnableConfig) -> str:
    """Create a file, or replace it whole."""
    return protocol.write_file(config["configurable"]["thread_id"], path, content)


@tool
async def read_file(path: str, config: RunnableConfig) -> str:
    """Read a file."""
    return protocol.read_file(config["configurable"]["thread_id"], path)


@tool
async def finish(summary: str) -> str:
    """End the step. Call it in the same reply as your last writes."""
    return summary


TOOLS = {item.name: item for item in (write_file, read_file, finish)}
model = ChatOpenAI(model="scripted")
model_with_tools = model.bind_tools(list(TOOLS.values()))


async def call_office(stage: str, request: Request, context: str) -> Any:
    reply = await model.ainvoke([SystemMessage(PROMPTS[stage]), HumanMessage(f"{request['text']}\n{context}")])
    return json.loads(reply.text)


@task
async def run_turn(messages: list[BaseMessage]) -> list[BaseMessage]:
    reply = await model_with_tools.ainvoke(messages)
    return [reply, *[await TOOLS[call["name"]].ainvoke(call) for call in reply.tool_calls]]


async def run_step(request: Request, plan: Plan, step: Step, reason: str) -> str:
    dependency_outputs = protocol.format_outputs(request["id"], protocol.list_dependencies(plan, step))
    prompt = f"{request['text']}\n@step:{step['id']} {step['task']} {reason}{dependency_outputs}"
    messages: list[BaseMessage] = [SystemMessage(PROMPTS["execute"]), HumanMessage(prompt)]
    while not isinstance(messages[-1], AIMessage) and messages[-1].name != "finish":
        messages = messages + await run_turn(messages)
    return str(messages[-1].text)


async def inspect(request: Request, plan: Plan) -> dict[str, str]:
    verdict = await call_office("inspect", request, json.dumps(plan) + protocol.format_outputs(request["id"], plan["steps"]))
    return {item["step"]: item["reason"] for item in verdict.get("rework", [])}


class State(TypedDict, total=False):
    request: Request
    plan: Plan
    objections: list[str]
    reports: Annotated[dict[str, str], operator.or_]
    rework: dict[str, str]
    step: Step


def build_graph(checkpointer: AsyncSqliteSaver) -> Pregel[Any, Any, Any, Any]:
    async def draft(state: State) -> State:
        return {"plan": await call_office("draft", state["request"], "\n".join(state.get("objections", [])))}

    async def review(state: State) -> State:
        return {"objections": (await call_office("review", state["request"], json.dumps(state["plan"])))["objections"] or []}

    async def execute(state: State) -> State:
        step = state["step"]
        reason = state.get("rework", {}).get(step["id"], "")
        return {"reports": {step["id"]: await run_step(state["request"], state["plan"], step, reason)}}

    async def inspection(state: State) -> State:
        rework = await inspect(state["request"], state["plan"])
        return {"rework": rework, "reports": dict.fromkeys(rework, "")}

    async def join(state: State) -> State:
        return {}

    def send_ready_steps(state: State) -> list[Send]:
        get_report = state["reports"].get
        steps = [s for s in state["plan"]["steps"] if not get_report(s["id"]) and all(map(get_report, s.get("after", [])))]
        return [Send("execute", {**state, "step": step}) for step in steps]

    graph = StateGraph(State)
    for node in (draft, review, execute, join, inspection):
        graph.add_node(node)
    graph.add_conditional_edges(START, lambda state: send_ready_steps(state) if "plan" in state else "draft")
    graph.add_edge("draft", "review")
    graph.add_conditional_edges("review", lambda state: "draft" if state["objections"] else send_ready_steps(state))
    graph.add_edge("execute", "join")
    graph.add_conditional_edges("join", lambda state: send_ready_steps(state) or "inspection")
    graph.add_conditional_edges("inspection", lambda state: send_ready_steps(state) or END)
    return graph.compile(checkpointer=checkpointer)


def build_entrypoint(checkpointer: AsyncSqliteSaver) -> Pregel[Any, Any, Any, Any]:
    call_office_task, inspect_task = task(call_office), task(inspect)

    @entrypoint(checkpointer=checkpointer)
    async def job(state: State) -> None:
        request, plan = state["request"], state.get("plan")
        objections: list[str] = []
        while plan is None or objections:
            plan = await call_office_task("draft", request, "\n".join(objections))
            objections = (await call_office_task("review", request, json.dumps(plan)))["objections"] or []
        running: dict[str, Awaitable[str]] = {}

        @task
        async def execute(plan: Plan, step: Step, reason: str) -> str:
            for dependency in step.get("after", []):
                await running[dependency]
            return await run_step(request, plan, step, reason)

        pending = {step["id"]: "" for step in plan["steps"]}
        while pending:
            running.update({s["id"]: execute(plan, s, pending[s["id"]]) for s in plan["steps"] if s["id"] in pending})
            await asyncio.gather(*running.values())
            pending = await inspect_task(request, plan)

    return job


async def main() -> None:
    async with AsyncSqliteSaver.from_conn_string("checkpoints.db") as checkpointer:
        await checkpointer.setup()
        graph = {"flat": build_graph, "tasks": build_entrypoint}[sys.argv[1]](checkpointer)

        async def run(request: Request) -> None:
            state: State = {"request": request, "plan": request["plan"]} if "plan" in request else {"request": request}
            config: RunnableConfig = {"configurable": {"thread_id": request["id"]}, "recursion_limit": 1000}
            await graph.ainvoke(None if request["op"] == "resume" else state, config)

        ((sync,),) = await checkpointer.conn.execute_fetchall("PRAGMA synchronous")
        await protocol.serve(f"langgraph {version('langgraph')}, SQLite synchronous={sync}", run)


asyncio.run(main())
