"""The networks and their weights.

In: a model folder, which stores its changes to a base model from the hub. Out: an `Encoder`
that gives vectors, or a `CrossEncoder` that gives logits. Nothing here imports Spark, and
`folder.py` names a model without importing torch.
"""
