"""Measures of coding, matching, grouping and nesting.

In: labelled pairs, and a run's matches or scores. Out: the figures that the manual reports.
"""
