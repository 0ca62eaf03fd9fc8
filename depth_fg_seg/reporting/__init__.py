"""From what was found in a frame to its result."""
