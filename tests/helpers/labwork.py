"""Scripted models and small files for the prompt lab."""

import csv
import json
import re
import threading
from pathlib import Path

from building import chain
from scripted import Stream, last_message


def write_csv(rows, name="rows.csv"):
    with open(name, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return Path(name)


def read_csv(name):
    with open(name, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def asking(**settings):
    return chain(ask=("Basic", {"environment": False, **settings}))


def system_of(body):
    return body["messages"][0]["content"] if body["messages"][0]["role"] == "system" else ""


def role_of(body):
    system = system_of(body)
    return "rewriter" if "You improve" in system else "judge" if "You compare" in system else "answerer"


def knowing_judge(first, second):
    return "A" if first.count("good") > second.count("good") else "B"


class Cast:
    """The three models of a search. An answer repeats its prompt, so that the judge can tell whose it is."""

    def __init__(self, rewrites, judge=knowing_judge, answer=None):
        self.rewrites, self.judge = list(rewrites), judge
        self.answer = answer or (lambda body: f"{system_of(body)} / {last_message(body)}")

    def __call__(self, body):
        if role_of(body) == "rewriter":
            return f"<change>A change.</change><prompt>{self.rewrites.pop(0)}</prompt>"
        if role_of(body) == "judge":
            sides = re.search(r"Answer A:\n(.*)\n\nAnswer B:\n(.*)", last_message(body), re.DOTALL).groups()
            return f"I would say <better>{self.judge(*sides)}</better>"
        return self.answer(body)


def interrupt_at(command, endpoint, arguments, count, how="kill"):
    """Ends the command while it waits for a call, once `count` have been answered. Returns those that were."""
    script, reached, answered, lock = endpoint.script, threading.Event(), [], threading.Lock()

    def stalling(body):
        with lock:
            if len(answered) < count:
                answered.append(body)
                return script(body)
        reached.set()
        return Stream([], stall=True)

    endpoint.script = stalling
    with command.start(*arguments) as process:
        assert reached.wait(60), process.stderr.read()
        getattr(process, how)()
        process.communicate()
    endpoint.script = script
    endpoint.requests.clear()
    return answered


def texts(bodies):
    return [json.dumps(body["messages"]) for body in bodies]
