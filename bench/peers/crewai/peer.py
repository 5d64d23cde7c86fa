"""The court's pipeline in CrewAI, with a checkpoint after every task.

sequential is the default: one crew does the steps in order, and each agent ends with a final answer.
parallel starts a crew for each step as soon as its dependencies end, and its agents may finish with a tool.
managed is CrewAI's own way to plan and supervise: planning=True and a manager, over tasks that it is given.
"""

import asyncio
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any

from crewai import LLM, Agent, CheckpointConfig, Crew, Process, Task
from crewai.tools import BaseTool

import protocol
from protocol import PROMPTS, Plan, Request, Step

VARIANT = sys.argv[1]
llm = LLM(model="scripted", provider="openai", context_window_size=128_000)


class WriteFile(BaseTool):
    name: str = "write_file"
    description: str = "Create a file, or replace it whole."
    job: str

    def _run(self, path: str, content: str) -> str:
        return protocol.write_file(self.job, path, content)


class ReadFile(BaseTool):
    name: str = "read_file"
    description: str = "Read a file."
    job: str

    def _run(self, path: str) -> str:
        return protocol.read_file(self.job, path)


class Finish(BaseTool):
    name: str = "finish"
    description: str = "End the step. Call it in the same reply as your last writes."
    result_as_answer: bool = True

    def _run(self, summary: str) -> str:
        return summary


def build_agent(role: str, tools: list[BaseTool]) -> Agent:
    return Agent(role=role, goal="Do your part of the job well", backstory="A careful official.", llm=llm, tools=tools, max_iter=60)


async def run_crew(request: Request, name: str, tasks: list[Task], **options: Any) -> str:
    """Runs a crew, or after a crash resumes it from its last checkpoint."""
    directory = Path("checkpoints", request["id"], name)
    if request["op"] == "resume" and (checkpoints := list(directory.rglob("*.json"))):
        latest = max(checkpoints, key=lambda file: file.stat().st_mtime_ns)
        crew = Crew.from_checkpoint(CheckpointConfig(restore_from=latest, location=str(directory)))
    else:
        agents = list({id(task.agent): task.agent for task in tasks if task.agent}.values())
        crew = Crew(agents=agents, tasks=tasks, checkpoint=CheckpointConfig(location=str(directory)), **options)
    # The planner is synchronous, and cannot run on the event loop.
    return str((await (crew.kickoff_async() if crew.planning else crew.akickoff())).raw)


async def call_office(request: Request, stage: str, round_number: int, context: str) -> Any:
    task = Task(description=f"{PROMPTS[stage]}\n{request['text']}\n{context}", expected_output="JSON", agent=build_agent(stage, []))
    return json.loads(await run_crew(request, f"{stage}{round_number}", [task]))


def build_task(request: Request, step: Step, context: str = "") -> Task:
    tools: list[BaseTool] = [WriteFile(job=request["id"]), ReadFile(job=request["id"])]
    return Task(
        description=f"{PROMPTS['execute']}\n{request['text']}\n@step:{step['id']} {step['task']} {context}",
        expected_output="A short report",
        agent=build_agent(step["ministry"], tools if VARIANT == "sequential" else [*tools, Finish()]),
    )


async def execute(request: Request, plan: Plan, round_number: int, pending: dict[str, str]) -> None:
    steps = [step for step in plan["steps"] if step["id"] in pending]
    if VARIANT == "sequential":
        await run_crew(request, f"steps{round_number}", [build_task(request, step, pending[step["id"]]) for step in steps])
        return
    running: dict[str, asyncio.Task[None]] = {}

    async def run_step(step: Step) -> None:
        await asyncio.gather(*(running[other] for other in step.get("after", []) if other in running))
        context = pending[step["id"]] + protocol.format_outputs(request["id"], protocol.list_dependencies(plan, step))
        await run_crew(request, f"{step['id']}-{round_number}", [build_task(request, step, context)])

    running.update({step["id"]: asyncio.create_task(run_step(step)) for step in steps})
    await asyncio.gather(*running.values())


async def run(request: Request) -> None:
    plan, round_number = request.get("plan"), 0
    if VARIANT == "managed":
        tasks = [build_task(request, step) for step in request["plan"]["steps"]]
        await run_crew(request, "all", tasks, process=Process.hierarchical, manager_llm=llm, planning=True, planning_llm=llm)
        return
    objections: list[str] = []
    while plan is None or objections:
        round_number += 1
        plan = await call_office(request, "draft", round_number, "\n".join(objections))
        objections = (await call_office(request, "review", round_number, json.dumps(plan)))["objections"] or []
    pending = {step["id"]: "" for step in plan["steps"]}
    while pending:
        round_number += 1
        await execute(request, plan, round_number, pending)
        verdict = await call_office(request, "inspect", round_number, json.dumps(plan) + protocol.format_outputs(request["id"], plan["steps"]))
        pending = {item["step"]: item["reason"] for item in verdict.get("rework", [])}


async def main() -> None:
    # Agents call the model from this pool, whose default size on two cores would let only six wait at once.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1024))
    await protocol.serve(f"crewai {version('crewai')}, JSON checkpoints", run)


asyncio.run(main())
