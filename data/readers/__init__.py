"""One reader a format. Each turns a Source into rows."""
