"""From matches to what is published: counts, ranks, quotes, subsets and changes.

In: `KEY_POINTS`, `SCORES` and `ARGUMENTS`. Out: `SUMMARY` and the run folder's other tables.
All are built in Spark, and only pass through the driver on their way into a file.
"""
