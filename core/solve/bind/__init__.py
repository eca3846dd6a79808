"""The stages of the automatic binding. They work in the frame and millimeters of `Anatomy`."""
