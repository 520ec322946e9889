"""Drawing with matplotlib. These modules compute nothing, and are imported on first use."""
