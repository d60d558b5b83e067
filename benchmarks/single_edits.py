"""Asks the assistant for ten single edits, on the default model. A model wrote them. See docs/measurements.md.

python benchmarks/single_edits.py
"""

import asyncio
import os
import tempfile
import time

from intervals import share

from promptblocks.flows.document.flow import Flow
from promptblocks.flows.editing.patch import patched
from promptblocks.flows.review.changes import flow_changes
from promptblocks.lab.workbench.assistant import Assistance
from promptblocks.runtime.workspace import Workspace

SECONDS = 240
FLOW = [
    {"add": "in", "type": "InputMessage"},
    {"add": "ask", "type": "Basic", "settings": {"system": "Answer kindly.", "prompt": "{{InMessage}}"}},
    {"add": "sign", "type": "Template", "settings": {"text": "{{InMessage}} Regards, Ann"}},
    {"add": "spare", "type": "Template", "settings": {"text": "Not in use"}},
    {"add": "out", "type": "OutMessage"},
    {"connect": "in.Output -> ask.Invoke"},
    {"connect": "ask.Output -> sign.Invoke"},
    {"connect": "sign.Output -> out.Invoke"},
]
# Each request, with edits that fulfil it. A proposal is right if it gives the same flow as they do.
TASKS = {
    "Set the temperature of ask to 0.7.": [{"set": "ask", "settings": {"temperature": 0.7}}],
    "Rename the block sign to signature.": [{"rename": "sign", "to": "signature"}],
    "Delete the block spare.": [{"remove": "spare"}],
    "Change the system prompt of ask to: Answer in French.": [
        {"set": "ask", "settings": {"system": "Answer in French."}}
    ],
    "Sign the replies with Bob instead of Ann.": [{"set": "sign", "settings": {"text": "{{InMessage}} Regards, Bob"}}],
    "Give the block ask the title Draft a reply": [{"set": "ask", "title": "Draft a reply"}],
    "Name the flow Helpdesk": [{"flow": {"name": "Helpdesk"}}],
    "Limit the model's reply to 50 tokens.": [{"set": "ask", "settings": {"max_tokens": 50}}],
    "Run spare too when ask is done.": [{"connect": "ask.Output -> spare.Invoke"}],
    "Put a Template named quote between in and ask, with the text: Question: {{InMessage}}": [
        {"add": "quote", "type": "Template", "settings": {"text": "Question: {{InMessage}}"}},
        {"disconnect": "in.Output -> ask.Invoke"},
        {"connect": "in.Output -> quote.Invoke"},
        {"connect": "quote.Output -> ask.Invoke"},
    ],
}


async def main() -> None:
    workspace = Workspace()
    try:
        registry, right = workspace.registry, 0
        flow = patched(Flow(), registry, FLOW)
        for task, edits in TASKS.items():
            work, began = Assistance(workspace, flow, None, task), time.perf_counter()
            limit = asyncio.get_running_loop().call_later(SECONDS, work.stop)
            proposal = await work.run()
            limit.cancel()
            is_right = not flow_changes(patched(flow, registry, edits), proposal.after, registry)
            right += is_right
            outcome = "right" if is_right else "wrong" if proposal.changes else "unchanged"
            print(f"{outcome}, {time.perf_counter() - began:.0f} s: {task}\n  It says: {work.words()}", flush=True)
        print(share(right, len(TASKS)))
    finally:
        await workspace.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.setdefault("PROMPTBLOCKS_HOME", home)
        asyncio.run(main())
