"""Train the warrant scorers. In: ARCT's labelled choices. Out: a model folder."""
