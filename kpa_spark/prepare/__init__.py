"""From rows to a corpus: sentences, non-answers, copies, stances and vectors.

In: `ROWS`. Out: `ARGUMENTS`, their `SENTENCES`, and the distinct ones `ENCODED`. A sentence's
role is read from its vector wherever it is needed.
"""
