"""The one exception type for failures that a user can cause or mend."""


class Problem(Exception):
    """Carries one sentence for the user: what is wrong, and what to do."""
