"""The one road of a typed value: its JSON Schema is put into a form that a provider takes (`portable`), and what
comes back is converted where that is safe (`fitting`) and validated (`validation`).
"""
