"""Fast online classification of short texts, for River."""
