"""What classifiers have learnt: declared statistics, in a table that keeps to a memory budget."""
