"""Works out a flow's picture, without Qt: the size and place of each block, and the course of each wire."""
