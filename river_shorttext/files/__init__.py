"""Reading users' files in any format, and writing them again with predictions."""
