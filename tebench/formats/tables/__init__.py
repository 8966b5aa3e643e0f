"""Tables, as CSV or Parquet: links, demands, paths and split ratios."""
