"""The steps of cut_sample_head.py. Metres, Z up, facing -Y; +X is the character's left."""
