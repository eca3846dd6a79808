"""A face's controls, shapes and anatomy."""
