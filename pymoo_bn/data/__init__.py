"""Files and DataFrames in, integer codes out."""
