"""Linear, logistic and ordinal models with crossed source, output and rater effects."""
