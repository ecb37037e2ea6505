"""Measures of matching, grouping and hierarchy."""
