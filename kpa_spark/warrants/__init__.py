"""Warrants: the unstated premises that link a reason to a claim (Kim et al. 2018).

`pipeline.py` scores a table of claims, reasons and warrants. `attach.py` gives each key point
of a summary its best warrant, from the user's candidates, the arguments or a writer; `group.py`
gathers those, and `choice.py` picks one.
"""
