"""A change of the flow that comes from outside or from the assistant, shown until it is kept or reverted."""
