"""Sentences, tokens and the rules of wording. Nothing here imports Spark or torch."""
