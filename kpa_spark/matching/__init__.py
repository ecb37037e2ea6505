"""Score sentences against key points (Reimer et al. 2021).

In: `ENCODED` and `KEY_POINTS`. Out: `SCORES`, one for each argument and key point that pruning
keeps. `cascade.py` is the logic, on arrays. `prune.py` and `score.py` map it over a corpus, and
`local.py` runs it in one process. `students.py` spares the encoder most of a large group, and
`unread.py` maps that over the sentences that have no vector.
"""
