"""What is known of the empty scene: mixtures for a view at rest, keyframes for all others, and the sensor's noise."""
