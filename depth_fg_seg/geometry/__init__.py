"""The camera model, poses and the transform tree."""
