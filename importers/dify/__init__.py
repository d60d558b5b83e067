"""Imports Dify workflows and chatflows as flows."""
