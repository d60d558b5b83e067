"""Fills Jinja templates in a process of their own, since Jinja's sandbox bounds neither time nor memory."""

from functools import lru_cache

from ...common.errors import UserError
from ..workers.child import Message
from ..workers.pool import WorkerPool
from .calls import SandboxHost, run_in
from .limits import DEFAULT_SECONDS, MAX_MEMORY_BYTES, out_of_time

_workers = WorkerPool(f"{__package__}.interpreters.jinja_worker", 4 * MAX_MEMORY_BYTES)


@lru_cache(maxsize=2000)
def jinja_variables(text: str) -> list[str] | str:
    """Return the names that the template reads, in order, or a text that says what is wrong with it."""
    from jinja2 import TemplateSyntaxError, meta, nodes
    from jinja2.visitor import NodeTransformer

    from .interpreters.jinja_worker import environment

    class Unknown(NodeTransformer):
        """Replaces literals with a name, since Jinja evaluates constants, and reading a flow must run nothing."""

        def generic_visit(self, node: nodes.Node, *_: object) -> nodes.Node:
            is_bare = isinstance(node, nodes.Literal) and not any(node.iter_child_nodes())
            return nodes.Name("range", "load", lineno=node.lineno) if is_bare else super().generic_visit(node)

    try:
        tree = environment().parse(text)
        order = list(dict.fromkeys(node.name for node in tree.find_all(nodes.Name)))
        wanted = meta.find_undeclared_variables(Unknown().visit(tree).set_environment(tree.environment))
    except TemplateSyntaxError as error:
        return f"line {error.lineno}: {error.message}"
    except RecursionError:
        return "it nests too deep."
    except ValueError:  # Python reads no integer of more than 4,300 digits.
        return "a number in it is too long."
    return [name for name in order if name in wanted]


async def render(caller: SandboxHost, text: str, values: Message, max_length: int) -> str:
    seed = caller.random() if "random" in text else 0
    request = {"text": text, "values": values, "seed": seed, "max_length": max_length}
    reply = await run_in(_workers, caller, request, DEFAULT_SECONDS)
    if "text" not in reply:
        raise UserError(f"The template failed: {reply.get('error') or 'it ' + out_of_time(DEFAULT_SECONDS)}")
    return reply["text"]
