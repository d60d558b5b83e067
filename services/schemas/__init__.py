"""Takes a typed value to a model and back.

Its JSON Schema is put into a form that a provider takes (`portable`). What comes back is converted where that is safe
(`fitting`), and validated (`validation`).
"""
