"""The block that takes typed fields from a text, and how it reads and finds dates and amounts there."""
