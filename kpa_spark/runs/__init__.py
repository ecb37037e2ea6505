"""The run folder, from the first stored stage to the published result.

A run locks its folder, keeps each stage's tables under its fingerprint so that it can go on
after a kill, and moves its outputs into place only when all are there. The manifest comes last.
"""
