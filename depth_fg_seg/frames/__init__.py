"""One frame on its way in: its checks, its time, and its pixels and cells."""
