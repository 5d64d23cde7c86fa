"""A minimal ACP agent for tests. It calls chat completions in a loop, and keeps each session in a file in HOME.

AGENT_CAPABILITIES lists what it advertises, from "resume", "load" and "image". The default is all three.
"""

import http.client
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import urllib.parse
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

Object = dict[str, Any]

CAPABILITIES = os.environ.get("AGENT_CAPABILITIES", "resume load image").split()
TOOL_PARAMETERS = {"write_file": ["path", "content"], "run": ["command"]}
output_lock = threading.Lock()
# Receives the result of the blocking operation in progress, or None for session/cancel.
events: queue.Queue[Any] = queue.Queue()
responses: queue.Queue[Object] = queue.Queue()


class CancelledError(Exception):
    """The client sent session/cancel."""


def send_message(**fields: Any) -> None:
    with output_lock:
        print(json.dumps({"jsonrpc": "2.0", **fields}), flush=True)


def send_update(session_id: str, update_type: str, /, **fields: Any) -> None:
    send_message(method="session/update", params={"sessionId": session_id, "update": {"sessionUpdate": update_type, **fields}})


def get_session_path(session_id: str) -> Path:
    return Path.home() / ".scripted-agent" / f"{session_id}.jsonl"


def load_messages(session_id: str) -> list[Object]:
    return [json.loads(line) for line in get_session_path(session_id).read_text().splitlines()]


def append_messages(session_id: str, *messages: Object) -> None:
    get_session_path(session_id).parent.mkdir(exist_ok=True)
    with get_session_path(session_id).open("a") as file:
        file.write("".join(json.dumps(message) + "\n" for message in messages))


def run_cancellable(operation: Callable[[], Any]) -> Any:
    def run_operation() -> None:
        try:
            events.put(operation())
        except Exception as error:
            events.put(error)

    threading.Thread(target=run_operation, daemon=True).start()
    result = events.get()
    if result is None:
        raise CancelledError
    if isinstance(result, Exception):
        raise result
    return result


def request_completion(session_id: str) -> Object:
    tools = [
        {"type": "function", "function": {"name": name, "parameters": {"type": "object", "properties": {key: {"type": "string"} for key in keys}}}}
        for name, keys in TOOL_PARAMETERS.items()
    ]
    body = {"model": os.environ["OPENAI_MODEL"], "messages": load_messages(session_id), "tools": tools, "stream": True}
    headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "Content-Type": "application/json"}
    url = urllib.parse.urlsplit(os.environ["OPENAI_BASE_URL"])
    connection = http.client.HTTPConnection(url.netloc)
    connection.request("POST", url.path + "/chat/completions", json.dumps(body), headers)
    response = connection.getresponse()
    if response.status != 200:
        raise RuntimeError(f"HTTP {response.status}: {response.read().decode()}")
    text, is_finished = "", False
    calls: dict[int, Object] = {}
    for line in response:
        for choice in json.loads(line[5:]).get("choices", []) if line.startswith(b"data: {") else []:
            is_finished = is_finished or bool(choice.get("finish_reason"))
            delta = choice.get("delta", {})
            if delta.get("content"):
                text += delta["content"]
                send_update(session_id, "agent_message_chunk", content={"type": "text", "text": delta["content"]})
            for fragment in delta.get("tool_calls") or []:
                call = calls.setdefault(fragment["index"], {"id": fragment.get("id"), "type": "function", "function": {"name": "", "arguments": ""}})
                for key in ("name", "arguments"):
                    call["function"][key] += fragment["function"].get(key) or ""
    if not is_finished:
        raise RuntimeError("the model's stream ended without a finish reason")
    return {"role": "assistant", "content": text, **({"tool_calls": list(calls.values())} if calls else {})}


def run_command(command: str) -> tuple[str, bool]:
    process = subprocess.Popen(command, shell=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True)
    try:
        output, _ = run_cancellable(process.communicate)
    except CancelledError:
        os.killpg(process.pid, signal.SIGKILL)
        raise
    return output.decode(errors="replace"), process.returncode == 0


def execute_tool_call(session_id: str, call: Object) -> Object:
    name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
    kind = {"run": "execute", "write_file": "edit"}.get(name, "other")
    send_update(session_id, "tool_call", toolCallId=call["id"], kind=kind, title=f"{name} {arguments.get('path', '')}".strip(), rawInput=arguments)
    options = [{"optionId": option, "name": option, "kind": option} for option in ("reject_once", "allow_always", "allow_once")]
    send_message(id=call["id"], method="session/request_permission", params={"sessionId": session_id, "toolCall": {"toolCallId": call["id"]}, "options": options})
    if responses.get()["result"]["outcome"].get("optionId") != "allow_once":
        output, has_succeeded = "permission denied", False
    elif name == "run":
        output, has_succeeded = run_command(arguments["command"])
    elif name == "write_file":
        Path(arguments["path"]).parent.mkdir(parents=True, exist_ok=True)
        Path(arguments["path"]).write_text(arguments["content"])
        output, has_succeeded = "written", True
    else:
        output, has_succeeded = f"unknown tool {name}", False
    content = [{"type": "content", "content": {"type": "text", "text": output}}]
    send_update(session_id, "tool_call_update", toolCallId=call["id"], status="completed" if has_succeeded else "failed", content=content)
    return {"role": "tool", "tool_call_id": call["id"], "content": output or "(no output)"}


def run_prompt(session_id: str, blocks: list[Object]) -> Object:
    parts = [
        block if block["type"] == "text" else {"type": "image_url", "image_url": {"url": f"data:{block['mimeType']};base64,{block['data']}"}}
        for block in blocks
    ]
    append_messages(session_id, {"role": "user", "content": parts if len(parts) > 1 else parts[0]["text"]})
    try:
        while True:
            reply = run_cancellable(lambda: request_completion(session_id))
            results = [execute_tool_call(session_id, call) for call in reply.get("tool_calls", [])]
            append_messages(session_id, reply, *results)
            if not results:
                return {"stopReason": "end_turn"}
    except CancelledError:
        return {"stopReason": "cancelled"}


def handle_request(method: str, params: Object) -> Object:
    if method == "initialize":
        capabilities = {
            "loadSession": "load" in CAPABILITIES,
            "promptCapabilities": {"image": "image" in CAPABILITIES},
            "sessionCapabilities": {"resume": {}} if "resume" in CAPABILITIES else {},
        }
        return {"protocolVersion": 1, "agentInfo": {"name": "scripted-agent", "version": "1.0"}, "agentCapabilities": capabilities}
    if method == "session/new":
        os.chdir(params["cwd"])
        session_id = str(uuid.uuid4())
        append_messages(session_id)
        return {"sessionId": session_id}
    if method in ("session/resume", "session/load"):
        for message in load_messages(params["sessionId"]):
            if method == "session/load" and message["role"] == "assistant":
                send_update(params["sessionId"], "agent_message_chunk", content={"type": "text", "text": message["content"]})
        return {}
    if method == "session/prompt":
        return run_prompt(params["sessionId"], params["prompt"])
    raise ValueError(f"unknown method {method}")


def answer_request(request: Object) -> None:
    try:
        send_message(id=request["id"], result=handle_request(request["method"], request["params"]))
    except Exception as error:
        send_message(id=request["id"], error={"code": -32603, "message": str(error)})


def main() -> None:
    for line in sys.stdin:
        message = json.loads(line)
        if "method" not in message:
            responses.put(message)
        elif "id" in message:
            threading.Thread(target=answer_request, args=(message,), daemon=True).start()
        elif message["method"] == "session/cancel":
            events.put(None)
    os._exit(0)  # a normal exit would contend with the daemon threads for stdout


main()
