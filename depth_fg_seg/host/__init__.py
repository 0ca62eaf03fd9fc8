"""What depends on the machine: its disk, its allocator, and where the package is installed."""
