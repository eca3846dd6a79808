"""Thousands of seeded transitions, measured and ranked. A pose is any vector of numbers."""
