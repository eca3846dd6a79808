"""One thin operator per user action."""
