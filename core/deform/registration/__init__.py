"""Fitting a template to a surface in another topology. Millimeters inside."""
