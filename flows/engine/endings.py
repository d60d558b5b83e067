"""Says why a flow ended without reaching its exit."""

from .events import Failure
from .instances import Scope


def unreached_exit(scope: Scope) -> Failure | None:
    if scope.reached_exit or not scope.network.has_exit:
        return None
    opening = "It ended without reaching its outputs:" if "" in scope.instances else "The flow ended without an answer:"
    for instance in scope.walk():
        if instance.waiting_for:
            missing = " and ".join(instance.waiting_for)
            return Failure(instance.path, f"{opening} the join '{instance.path}' still waits for {missing}.")
    if scope.dead_end:
        block, event = scope.dead_end
        return Failure(block, f"{opening} the event {block}.{event} has no wire.")
    last = scope.last_step and scope.last_step.path
    return Failure(last, f"{opening} '{last}' fired no event.")
