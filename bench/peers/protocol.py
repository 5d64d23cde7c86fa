"""Code that the Python peers share: the plan, the prompts, and the JSON Lines protocol of the benchmark."""

import asyncio
import json
import sys
import traceback
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NotRequired, TypedDict


class Step(TypedDict):
    id: str
    ministry: str
    task: str
    after: NotRequired[list[str]]
    outputs: list[str]


class Plan(TypedDict):
    steps: list[Step]


class Request(TypedDict):
    op: str
    id: str
    text: str
    plan: NotRequired[Plan]


PROMPTS: dict[str, str] = json.loads((Path(__file__).parent / "prompts.json").read_text())


def write_file(job: str, path: str, content: str) -> str:
    file = Path("out", job, path)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content)
    return f"Wrote {path}."


def read_file(job: str, path: str) -> str:
    return Path("out", job, path).read_text()


def format_outputs(job: str, steps: list[Step]) -> str:
    return "".join(f"\n{path}:\n{read_file(job, path)}" for step in steps for path in step["outputs"])


def list_dependencies(plan: Plan, step: Step) -> list[Step]:
    return [other for other in plan["steps"] if other["id"] in step.get("after", [])]


def send_message(**fields: str) -> None:
    # The prefix distinguishes a message from a framework's own output.
    sys.stdout.write(f"\n@bench {json.dumps(fields)}\n")
    sys.stdout.flush()


async def serve(description: str, run: Callable[[Request], Awaitable[object]]) -> None:
    """Runs the requests on standard input concurrently, and reports each completion."""

    async def run_and_report(request: Request) -> None:
        try:
            await run(request)
            send_message(id=request["id"])
        except Exception as error:
            traceback.print_exc()
            send_message(id=request["id"], error=repr(error))

    running: dict[str, asyncio.Task[None]] = {}
    reader = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)
    send_message(description=description)
    async for line in reader:
        request: Request = json.loads(line)
        if request["op"] == "pause":
            running[request["id"]].cancel()
        else:
            running[request["id"]] = asyncio.create_task(run_and_report(request))
