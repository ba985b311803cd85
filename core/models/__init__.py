"""Models: the estimators, the one way to train them, and their scores."""
