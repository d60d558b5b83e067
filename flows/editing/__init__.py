"""Changes to a flow, as the editor, the command line and the Python API make them."""
