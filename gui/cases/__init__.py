"""Shows the cases' last result, failures and coverage around the canvas, and keeps a run as a case."""
