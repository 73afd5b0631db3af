"""The experts that the blend consults, one to a file, and the arithmetic that they share."""
