"""The one error type that reaches the user."""


class FacewrightError(Exception):
    """Bad input. The message names the file, marker, frame or shape, and the remedy."""
