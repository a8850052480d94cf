"""Job 4: answering a table of subsets."""
