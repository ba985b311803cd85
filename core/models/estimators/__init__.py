"""Every model as a scikit-learn estimator. Importing any of these loads scikit-learn."""
