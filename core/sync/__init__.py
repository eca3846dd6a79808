"""Finding the clap that lines up recordings without timecode."""
