"""The terminal: the command line, the prompt, slash commands, rendering and the pipe."""
