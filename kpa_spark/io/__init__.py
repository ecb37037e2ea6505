"""Users' files in, the run folder out."""
