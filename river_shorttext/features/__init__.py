"""How features travel between steps: their ids, and rows and batches of them in arrays."""
