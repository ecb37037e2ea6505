"""Encoders, matchers and their weights. Nothing here imports Spark."""
