"""Shows a change of the flow, from another program or from the assistant, until it is kept or reverted."""
