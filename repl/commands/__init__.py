"""Slash commands. `table` declares each once; the other modules carry them out."""
