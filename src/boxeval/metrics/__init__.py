"""The figures, each as a `Metric`, and the results that hold them."""
