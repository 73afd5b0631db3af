"""Run each as `python -m benchmarks.NAME`. It prints Markdown tables."""
