from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, EventPin, Pins, events
from ...flows.blocks.step import Step
from ...flows.values.json_values import convert
from .routing import EventBlock


class E_CTU(EventBlock):
    """Counts events, and says when the count has reached PV.

    CU adds one to CV, sets Q to whether CV is at least PV, and fires CUO. R sets CV to 0 and Q to false, and
    fires RO. The count has no 16-bit cap.
    """

    label = "Counter"
    keywords = ("count",)
    icon = "counter"
    chooses = False

    def interface(self) -> Pins:
        return Pins(
            (EventPin("CU", carries=("PV",)), EventPin("R", carries=())),
            events("CUO", "RO"),
            (DataPin("PV", "integer", 0),),
            (DataPin("Q", "boolean"), DataPin("CV", "integer")),
        )

    def card(self) -> Card:
        return Card("Counts up to {{PV}}", events={"CU": "Count", "R": "Reset", "CUO": "Counted", "RO": "Was reset"})

    def handle(self, step: Step) -> None:
        counting = step.event == "CU"
        count = step.state["CV"] = step.state.get("CV", 0) + 1 if counting else 0
        step.set("Q", counting and count >= convert(step.inputs["PV"], "integer", "PV"))
        step.set("CV", count)
        step.fire("CUO" if counting else "RO")
