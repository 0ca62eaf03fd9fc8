"""The camera's motion: registration against keyframes, and how far to trust a guess."""
