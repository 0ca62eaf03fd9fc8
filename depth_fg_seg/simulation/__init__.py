"""Generated rooms, people and sensors, for the demo, the tests and the benchmarks."""
