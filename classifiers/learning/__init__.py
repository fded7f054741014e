"""Learned models. Only training needs scikit-learn; prediction is plain Python."""
