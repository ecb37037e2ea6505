"""Find each group's key points in a bounded sample of its sentences.

In: the sample's rows of `ENCODED`, and any given key points. Out: `KEY_POINTS`. `choose.py`
clusters, names and merges, `settle.py` drops what too few would match, and `select.py` maps
both over groups.
"""
