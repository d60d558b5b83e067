from textwrap import indent

from ..runtime.compare import compare, parting, shortened, verdict
from ..runtime.time_travel import load_run
from .options import AsJson, RunArgument
from .session import session
from .terminal import say, say_json

_MARKS = {"same": "{}", "removed": "[-{}-]", "added": "{{+{}+}}"}


def diff(left: RunArgument, right: RunArgument, as_json: AsJson = False) -> None:
    """Compare two runs: where they part, and which words differ, as [-left-]{+right+}."""
    with session() as terminal:
        runs = [load_run(terminal.workspace, run) for run in (left, right)]
    pairs = compare(*runs)
    differing, first = [pair for pair in pairs if not pair.same], parting(pairs)
    if as_json:
        ids = {"left": runs[0].id, "right": runs[1].id}
        say_json(
            {
                **ids,
                "same": first is None,
                "parts_at": first and first.number,
                "steps": [p.to_json() for p in differing],
            }
        )
        return
    say(verdict(pairs))
    for pair in differing:
        if pair.left and pair.right:
            say(f"\n{pair.block} (steps {pair.left.number} and {pair.right.number})")
            for difference in pair.differences:
                words = "".join(_MARKS[kind].format(text) for kind, text in shortened(difference.words()))
                say(f"  {difference.part}: {indent(words, '    ').lstrip(' ')}")
        else:
            say(f"\n{pair.block} (step {pair.number}) ran only in the {'left' if pair.left else 'right'} run")
