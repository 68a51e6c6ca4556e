"""From a recipe and a text to a stored corpus, by way of a teacher. `stages.py` has the steps in order."""
