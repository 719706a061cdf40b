"""The bridge to the R package, which does all statistics."""
