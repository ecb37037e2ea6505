"""The user's own LLM, which proposes wordings, merges and themes, and decides nothing.

In: each group's key points with their examples. Out: a `Proposal` for each. `questions.py` has
what is sent and how a reply is read, and `server.py` sends it from the driver.
"""
