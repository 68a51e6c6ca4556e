"""The conversation: sessions, turns, sampling, the corpus library, training jobs and evaluation."""
