"""Short ways to write 4diac files."""

from xml.sax.saxutils import escape, quoteattr


def declarations(variables):
    """Each is "NAME:TYPE", with "[size]" after the type or "=initial" at the end."""
    rows = []
    for entry in variables.split():
        name, _, rest = entry.partition(":")
        kind, _, initial = rest.partition("=")
        kind, _, size = kind.removesuffix("]").partition("[")
        rows.append(
            f'<VarDeclaration Name="{name}" Type="{kind}" ArraySize="{size}" InitialValue={quoteattr(initial)}/>'
        )
    return "".join(rows)


def block_type(name, body, inputs="", outputs="", more=""):
    carried = ["".join(f'<With Var="{v.partition(":")[0]}"/>' for v in side.split()) for side in (inputs, outputs)]
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<FBType Name="{name}"><InterfaceList>'
        f'<EventInputs><Event Name="REQ">{carried[0]}</Event></EventInputs>'
        f'<EventOutputs><Event Name="CNF">{carried[1]}</Event></EventOutputs>'
        f"<InputVars>{declarations(inputs)}</InputVars><OutputVars>{declarations(outputs)}</OutputVars>{more}"
        f"</InterfaceList>{body}</FBType>"
    )


def simple_type(name, text, inputs="", outputs=""):
    return block_type(
        name, f'<SimpleFB><Algorithm Name="REQ"><ST>{escape(text)}</ST></Algorithm></SimpleFB>', inputs, outputs
    )


def network(members, events="", data=""):
    def connections(tag, wires):
        ends = (wire.split("->") for wire in wires.split(",") if wire.strip())
        return (
            f"<{tag}>"
            + "".join(f'<Connection Source="{a.strip()}" Destination="{b.strip()}"/>' for a, b in ends)
            + f"</{tag}>"
        )

    return members + connections("EventConnections", events) + connections("DataConnections", data)


def system(content):
    return f'<System Name="S"><Application Name="App"><SubAppNetwork>{content}</SubAppNetwork></Application></System>'
