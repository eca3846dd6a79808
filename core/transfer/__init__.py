"""Moving rigs and performances between characters, and into engines."""
