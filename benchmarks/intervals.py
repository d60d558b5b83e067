"""A share with its 95% interval, as the docs give it."""

from promptblocks.lab.evaluating.evaluation import wilson


def share(right: int, total: int) -> str:
    low, high = wilson(right, total)
    return f"{right} of {total}, {right / total:.0%} ({low:.0%} to {high:.0%})"
