"""Make the shipped models, or a user's own.

In: a recipe and labelled pairs. Out: a model folder, with the numbers that were fitted for it
on held-out groups.
"""
