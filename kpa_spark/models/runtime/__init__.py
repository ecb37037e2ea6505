"""How a network runs: its device, batches, packed tokens, int8, and where its base comes from."""
