"""Measure accuracy on labelled mail. Only this package imports scikit-learn and joblib."""
