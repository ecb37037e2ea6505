"""Score sentences against key points (Reimer et al. 2021).

In: `ENCODED` and `KEY_POINTS`. Out: `SCORES`, one for each argument and key point that pruning
keeps. `cascade.py` is the logic, on arrays. `prune.py` and `score.py` map it over a corpus, and
`local.py` runs it in one process.
"""
