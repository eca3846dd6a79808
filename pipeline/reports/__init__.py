"""Self-contained HTML pages of ranked entries, with charts and pictures."""
