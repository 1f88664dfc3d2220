"""A scripted model for Claude Code (/v1/messages) and Codex (/v1/responses).

Usage: mock_model.py ADDRESS PORT SCRIPT_JSON. It prints its port, then one JSON line for each
request. See mock_model.rs for the steps of a script.
"""

import itertools
import json
import os
import re
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SCRIPT = json.loads(sys.argv[3])
LOCK = threading.Lock()
positions = {}
call_ids = itertools.count()


def cue_in(request_text):
    """Each track belongs to the prompt that names it, so that conversations can run side by side."""
    return max(SCRIPT, key=lambda cue: request_text.rfind(cue) if cue else -0.5)


def next_step(cue):
    steps = [step for step in SCRIPT[cue] if not os.path.exists(step.get("unless", ""))]
    with LOCK:
        position = positions.get(cue, 0)
        positions[cue] = position + (position >= len(steps) or "unless" not in steps[position])
    return (steps[position] if position < len(steps) else {"say": "done"}), next(call_ids)


def claude_events(step, call_id, model):
    if "shell" in step:
        step = {**step, "tool": "Bash", "input": {"command": step["shell"]}}
    elif "write" in step:
        step = {**step, "tool": "Write", "input": {"file_path": step["write"], "content": step["content"]}}
    if "tool" in step:
        block = {"type": "tool_use", "id": f"toolu_{call_id}", "name": step["tool"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step["input"])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step["say"]}
    usage = {"input_tokens": step.get("tokens", 100), "output_tokens": 1}
    message = {"id": f"msg_{call_id}", "type": "message", "role": "assistant", "model": model, "content": []}
    stop_reason = "tool_use" if "tool" in step else "end_turn"
    return [
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def codex_events(step, call_id, request_text):
    if "shell" in step:
        # Real models call the shell from JavaScript, which needs the whole installation.
        arguments = json.dumps({"cmd": step["shell"], "yield_time_ms": 30000})
        source = f'// @exec: {{"yield_time_ms": 60000}}\ntext(await tools.exec_command({arguments}))'
        item = {"type": "custom_tool_call", "name": "exec", "input": source}
    elif "write" in step:
        lines = "".join(f"+{line}\n" for line in step["content"].splitlines())
        patch = f"*** Begin Patch\n*** Add File: {step['write']}\n{lines}*** End Patch"
        item = {"type": "custom_tool_call", "name": "apply_patch", "input": patch}
    elif "type" in step:
        terminal = int(re.findall(r"session ID (\d+)", request_text)[-1])
        arguments = {"session_id": terminal, "chars": step["type"], "yield_time_ms": 30000}
        item = {"type": "function_call", "name": "write_stdin", "arguments": json.dumps(arguments)}
    elif "tool" in step:
        item = {"type": "function_call", "name": step["tool"], "arguments": json.dumps(step["input"])}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step["say"]}]}
    if item["type"] != "message":
        item["call_id"] = f"call_{call_id}"
    tokens = step.get("tokens", 100)
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    return [
        {"type": "response.created", "response": {"id": f"resp_{call_id}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{call_id}", "usage": usage}},
    ]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        text = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(errors="replace")
        path = self.path.partition("?")[0]
        if not path.endswith(("/messages", "/responses")):
            return self.reply(404, "application/json", "{}")
        body = json.loads(text)
        for_claude = path.endswith("/messages")
        # Both agents also ask for titles and the like. Those requests use up no step.
        aside = not body.get("tools") if for_claude else "format" in (body.get("text") or {})
        cue = cue_in(text)
        aside = aside and not any(step.get("aside") for step in SCRIPT[cue])
        step, call_id = ({"say": "aside"}, "aside") if aside else next_step(cue)
        headers = {name.lower(): value for name, value in self.headers.items()}
        with LOCK:
            print(json.dumps({"path": path, "aside": aside, "headers": headers, "body": body}), flush=True)
        while "until" in step and not os.path.exists(step["until"]):
            time.sleep(0.02)
        if "fail" in step:
            error = {"type": "error", "error": {"type": "api_error", "message": "scripted failure"}}
            return self.reply(step["fail"], "application/json", json.dumps(error))
        events = claude_events(step, call_id, body["model"]) if for_claude else codex_events(step, call_id, text)
        self.reply(200, "text/event-stream", "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events))

    def do_GET(self):
        self.reply(404, "application/json", "{}")

    def reply(self, status, content_type, text):
        content = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer((sys.argv[1], int(sys.argv[2])), Handler)
print(server.server_port, flush=True)
server.serve_forever()
