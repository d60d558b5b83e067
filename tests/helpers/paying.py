"""Flows that pay, by a POST to a test's own site."""

from building import flow


def _post(site, path="/pay"):
    return ("HTTP", {"url": site.url + path, "method": "POST", "body": "{{sum}}", "body_type": "text"})


def paying_a_file(site, path="/pay", asks="user", **more):
    """It reads the sum from the attached file, asks without showing it, and pays."""
    asking = ("AskUser", {"question": "Pay it?", "approval": True, "asks": asks})
    return flow(
        {"in": "InputMessage", "read": "ReadFiles", "ask": asking, "pay": _post(site, path), "out": "OutMessage"},
        "in.Output -> read.Invoke, read.Output -> ask.Invoke, ask.Approved -> pay.Invoke, pay.Output -> out.Invoke",
        "read.OutMessage -> pay.sum, pay.OutMessage -> out.InMessage",
        name="Payer",
        **more,
    )


def paying_then_asking(site):
    """It says a line, pays the message, and then answers by the model."""
    blocks = {"first": ("OutMessage", {"text": "Paying."}), "pay": _post(site), "ask": "Basic"}
    return flow(
        {"in": "InputMessage", **blocks, "out": "OutMessage"},
        "in.Output -> first.Invoke, first.Output -> pay.Invoke, pay.Output -> ask.Invoke, ask.Output -> out.Invoke",
        "in.OutMessage -> pay.sum, in.OutMessage -> ask.InMessage, ask.OutMessage -> out.InMessage",
        name="Payer",
    )


def paid(site):
    return [seen.body.strip() for seen in site.seen if seen.method == "POST"]
