"""Markerless tracking of bare skin from two or more calibrated cameras."""
