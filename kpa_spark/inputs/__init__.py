"""From users' files and DataFrames to checked rows.

In: paths, globs, catalog tables or DataFrames. Out: `ROWS`, each with its place and either an
id or the reason that it cannot be used, and the small inputs: key points, labels and the
previous run. `reader.py` is the one way in, and `given.py` reads all that a run needs.
"""
