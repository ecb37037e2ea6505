"""Find each group's key points in a bounded sample of its sentences.

In: the sample's rows of `ENCODED`, and any given key points. Out: `KEY_POINTS`. `group.py` has
the steps for one group: `choose.py` clusters, names and merges, `settle.py` drops what too few
would match, and `themes.py` and `hierarchy.py` arrange the rest. `select.py` maps that over groups.
With the user's LLM, `llm/` asks it about a draft, and `revise.py` checks what it proposes.
"""
