"""Provides what a block reaches outside its flow: models, memory, tools, experts, and the settings that name them."""
