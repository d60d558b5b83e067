"""The store of what users have told, and the documents that they have indexed."""
