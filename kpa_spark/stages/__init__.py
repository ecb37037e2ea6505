"""The stages of the method: DataFrames in, DataFrames out."""
