"""Files to scripts: the readers, the cast, script text and statistics."""
