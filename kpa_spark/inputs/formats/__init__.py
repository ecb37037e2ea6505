"""The parsers that run on executors: from a file's bytes to records with their line numbers.

`parsing.py` hands each file to the parser of its format.
"""
