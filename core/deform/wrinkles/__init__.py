"""Compression and stretch masks, and the wrinkle maps that they reveal."""
