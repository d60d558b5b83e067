"""Files that use all that their format offers for ordinary text."""
