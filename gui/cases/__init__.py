"""A flow's cases around the canvas: their standing, a failure, what they miss, and keeping a run as one."""
