"""Lip sync: from the timings of phones to curves on a rig."""
