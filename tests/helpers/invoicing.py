"""A flow that takes fields from invoices, and a model that reads them by their labels."""

import json
import re
from pathlib import Path

from building import flow
from scripted import last_message

FIELDS = [{"name": "company"}, {"name": "date", "type": "date"}, {"name": "total", "type": "amount"}]


def invoice_text(number, **instead):
    values = {"Company": f"Firm {number}", "Date": f"2026-03-{number % 28 + 1:02}", "Total": f"{number + 1},50 EUR"}
    return "\n".join(f"{label}: {value}" for label, value in (values | instead).items() if value)


def write_invoice(path, number, **instead):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(invoice_text(number, **instead), "utf-8")


def clerk(body):
    text = last_message(body)
    if not (schema := body.get("response_format", {}).get("json_schema", {}).get("schema")):
        return f"{body['messages'][-1]['content'].split()[0]} {len(text)}"
    found = {name: re.search(rf"(?im)^{name}: *(.+)", text) for name in schema["properties"]}
    return json.dumps({name: match and match[1].strip() for name, match in found.items()})


def invoicing(summary="Sum up: {{InMessage}}", write=None, **extract):
    """It reads, extracts, has doubtful records approved, and sums up. With `write`, it writes each record as a row."""
    blocks = {
        "in": "InputMessage",
        "read": "ReadFiles",
        "take": ("Extract", {"fields": FIELDS, "review": True, **extract}),
        "ask": ("AskUser", {"question": "{{doubts}}", "approval": True, "draft": "{{record}}"}),
        "sum": ("Basic", {"prompt": summary}),
        "out": ("OutMessage", {"results": ["company", "date", "total", "summary"]}),
        "no": ("OutMessage", {"text": "Rejected."}),
    }
    after = "write" if write else "sum"
    events = f"in.Output -> read.Invoke, read.Output -> take.Invoke, take.Output -> {after}.Invoke,"
    events += f"take.Doubtful -> ask.Invoke, ask.Approved -> {after}.Invoke, ask.Rejected -> no.Invoke,"
    events += "sum.Output -> out.Invoke, read.NoFiles -> no.Invoke"
    data = "read.OutMessage -> take.InMessage, take.Doubts -> ask.doubts, take.Fields -> ask.record,"
    data += "read.OutMessage -> sum.InMessage, sum.OutMessage -> out.summary,"
    data += ",".join(
        f"take.{f['name']} -> out.{f['name']}, ask.OutMessage.{f['name']} -> out.{f['name']}" for f in FIELDS
    )
    if write:
        blocks["write"] = ("WriteRow", write)
        events += ", write.Output -> sum.Invoke"
        data += ", take.Fields -> write.Row, ask.OutMessage -> write.Row"
    return flow(blocks, events, data, name="Invoices")
