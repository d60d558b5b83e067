"""The cases that lie beside a flow: reading them, running them on recorded replies, and what came of it."""
