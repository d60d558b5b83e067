"""Tables, for documents and datasets alike: their separator, their header and their merged cells."""
