"""A flow as a picture: the size and place of each block, and the course of each wire. It has no Qt in it."""
