"""From a marker take to control curves."""
