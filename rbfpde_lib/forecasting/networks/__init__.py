"""The parts of ``method="neural"``. Importing any of them loads torch."""
