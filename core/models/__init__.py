"""The model lab: models, scores, open-set evaluation and uncertainty."""
