"""The method `fused`: experts, their fusion, regions and outlines."""
