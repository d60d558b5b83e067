"""Shows the lab's rows with their results and sources, reviews them, and keeps the table running."""
