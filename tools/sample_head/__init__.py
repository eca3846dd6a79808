"""The steps of cut_sample_head.py. Meters, Z up, facing -Y; +X is the character's left."""
