"""Serves a flow as a model, in OpenAI's two protocols."""
