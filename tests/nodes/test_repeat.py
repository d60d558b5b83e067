import pytest
from building import errors_of, flow, order, python

from promptblocks.runtime import time_travel


def polishing(**settings):
    """Writes, and has a critic read it, until the critic is content."""
    gave_up = settings.get("give_up", False)
    return flow(
        {
            **{"in": "InputMessage", "loop": ("Repeat", settings), "out": "OutMessage"},
            "write": ("Template", {"text": "{{InMessage}}{{round}}"}),
            "critic": python("len(InMessage)"),
            **({"sorry": ("OutMessage", {"text": "Gave up."})} if gave_up else {}),
        },
        "in.Output -> loop.Invoke, loop.Body -> write.Invoke, write.Output -> critic.Invoke,"
        "critic.Output -> loop.Again, loop.Done -> out.Invoke" + ", loop.GaveUp -> sorry.Invoke" * gave_up,
        "in.OutMessage -> loop.InMessage, loop.OutMessage -> write.InMessage, loop.Round -> write.round,"
        "write.OutMessage -> critic.InMessage, write.OutMessage -> loop.Result, loop.OutMessage -> out.InMessage"
        + ", critic.OutMessage -> loop.score"
        * ("score" in settings.get("until", "")),
    )


@pytest.mark.parametrize(
    ("settings", "output", "met"),
    [
        ({}, "x123", False),
        ({"until": "score >= 3", "times": 9}, "x12", True),
        ({"until": "Result.endswith('1') and Round == 1 and InMessage == 'x'"}, "x1", True),
        ({"until": "score >= 4"}, "x123", True),
        ({"until": "score > 99", "times": 2}, "x12", False),
        ({"until": "score > 99", "give_up": True}, "Gave up.", False),
    ],
)
async def test_it_runs_until_the_condition_holds_or_the_rounds_are_used(bench, settings, output, met):
    record = await bench.run(polishing(**settings), "x")
    assert (record.end.output, record.steps[-2].outcome.outputs["Met"]) == (output, met)
    assert order(await time_travel.replay(bench, record).run_recorded()) == order(record)


async def test_an_inner_loop_starts_afresh_for_each_round_of_the_outer(bench):
    document = flow(
        {
            **{"in": "InputMessage", "outer": ("Repeat", {"times": 2}), "inner": ("Repeat", {"times": 2})},
            "out": ("OutMessage", {"text": "{{a}}{{b}}"}),
        },
        "in.Output -> outer.Invoke, outer.Body -> inner.Invoke, inner.Body -> out.Invoke, out.Output -> inner.Again,"
        "inner.Done -> outer.Again",
        "outer.Round -> out.a, inner.Round -> out.b",
    )
    assert (await bench.run(document)).end.output.split() == ["11", "12", "21", "22"]


async def test_a_bad_condition_and_a_stray_again_are_named(bench):
    assert "The condition" in errors_of(polishing(until="Round >"))[0]
    record = await bench.run(flow({"in": "InputMessage", "loop": "Repeat"}, "in.Output -> loop.Again"))
    assert "no round was under way" in record.end.error.message
