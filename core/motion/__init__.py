"""Motion that is reused or made without a new shoot."""
